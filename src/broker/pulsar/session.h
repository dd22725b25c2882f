#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/process_local.h"
#include "broker/patience.h"
#include "broker/pulsar/connection.h"

namespace streammill::pulsar {

struct Request {
  std::shared_ptr<Connection> connection;
  Command command;
};

/// One caller's connections to a cluster. Whatever concerns several partitions is asked for all of
/// them at once, so that it takes one round trip. Not thread-safe.
class Session {
 public:
  explicit Session(const PulsarOptions& options) : options_(&options), access_(options.access()) {}

  [[nodiscard]] const PulsarAccess& access() const { return access_; }
  [[nodiscard]] const std::string& address() const { return options_->address; }

  /// Runs `work`, and again while it is Interrupted, until patience runs out.
  void retrying(Patience patience, Call& call, const std::function<void()>& work);

  /// To the first host of service_url that answers.
  std::shared_ptr<Connection> service(Call& call);

  /// To the broker of each topic or partition, by its full name.
  std::vector<std::shared_ptr<Connection>> owners(std::span<const std::string> topics,
                                                  std::string_view action, Call& call);

  /// The answers in order, refusals among them.
  std::vector<Reply> ask(std::span<const Request> requests, Call& call);
  /// The same, but throws if any refuses.
  std::vector<Reply> demand(std::span<const Request> requests, std::string_view action, Call& call);
  void accept(const Reply& reply, std::string_view action) const;

  /// Sends what it can without waiting.
  void flush();
  /// Moves bytes, waiting up to `longest` for some to move. Returns whether any arrived.
  bool exchange(Duration longest = Call::wait_slice);
  /// Throws if the call is over, or if `since`, in its elapsed time, is too long ago.
  void check(Duration since, Call& call);
  /// For check(), outside retrying().
  void set_patience(Patience patience) { patience_ = patience; }

 private:
  std::shared_ptr<Connection> connect(const Route& route, std::string address, Call& call);
  std::shared_ptr<Connection> connect_to(const Reply::Owner& owner, Call& call);

  const PulsarOptions* options_;
  PulsarAccess access_;
  Patience patience_ = lookup_patience;
  std::map<Route, std::shared_ptr<Connection>> connections_;
  std::optional<Route> service_;
  std::map<std::string, std::weak_ptr<Connection>, std::less<>> owners_;
};

/// Keeps idle sessions warm. Thread-safe, and starts afresh after a fork.
class SessionPool {
 public:
  /// The sole use of a session. It must not outlive the pool.
  using Lease = std::shared_ptr<Session>;

  explicit SessionPool(PulsarOptions options) : options_(std::move(options)) {}

  Lease acquire();

 private:
  struct Idle {
    std::mutex mutex;
    std::vector<std::unique_ptr<Session>> sessions;
  };

  PulsarOptions options_;
  ProcessLocal<Idle> idle_;
};

}  // namespace streammill::pulsar
