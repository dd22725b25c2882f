#pragma once

#include <unistd.h>

#include <memory>
#include <optional>
#include <string_view>

#include "broker/nats/document.h"
#include "broker/nats/pool.h"
#include "broker/patience.h"

namespace streammill::nats {

/// The server, or this user's account, has no JetStream.
class NoJetStream : public ConnectionFailure {
 public:
  explicit NoJetStream(std::string_view address);
};

/// JetStream's codes for the errors that callers expect.
enum class ApiError : std::uint16_t {
  none = 0,
  no_consumer = 10014,
  no_message = 10037,
  no_stream = 10059,
};

struct ApiRequest {
  /// Such as "STREAM.NAMES". It must do no harm if it is sent twice.
  std::string subject;
  std::optional<Document> body;
  /// Follows "cannot " in errors.
  std::string action;
  /// The error that means "there is none".
  ApiError absent = ApiError::none;
};

/// One task's share of the pool: a connection, replaced whenever it fails. Not thread-safe.
class Session {
 public:
  /// `pool` must outlive it.
  explicit Session(Pool& pool, Patience patience = lookup_patience)
      : pool_(&pool), patience_(patience) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  Session(Session&&) = delete;
  Session& operator=(Session&&) = delete;
  ~Session();

  [[nodiscard]] Pool& pool() const { return *pool_; }
  /// With none, a request is tried once.
  void set_patience(Patience patience) { patience_ = patience; }

  /// The connection that was used last, unless that has failed or is a parent process's.
  [[nodiscard]] Connection* current() const;
  /// That or a new one, in a single try.
  Connection& connection(Call& call);

  /// Outlasts lost connections and elections. Drops any other messages that arrive meanwhile.
  /// Nothing if the answer is the request's `absent`, and throws any other error.
  std::optional<Document> request(const ApiRequest& request, Call& call);

 private:
  Document try_request(const ApiRequest& request, Duration patience, Call& call);

  Pool* pool_;
  Patience patience_;
  std::unique_ptr<Connection> connection_;
  pid_t process_ = getpid();
};

}  // namespace streammill::nats
