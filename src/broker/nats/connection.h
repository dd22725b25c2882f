#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/call.h"
#include "broker/connection_check.h"
#include "broker/nats/access.h"
#include "broker/nats/protocol.h"
#include "net/socket.h"

namespace streammill::nats {

/// A name that no other client will choose.
std::string unique_name();

/// One signed-in connection. It has no thread: bytes move only when it is told. Not thread-safe.
/// Subjects must have passed is_subject(). A failure that another connection may cure has the
/// code `unreachable`.
class Connection {
 public:
  /// Throws a ConnectionFailure. Each step may take `patience`.
  Connection(const NatsServer& server, const NatsAccess& access, Duration patience, Call& call);

  struct Server {
    std::string name;
    std::size_t max_payload = 0;
    bool has_jetstream = false;
    bool uses_tls = false;
  };
  [[nodiscard]] const Server& server() const { return server_; }

  /// The subject of a JetStream request such as "STREAM.NAMES".
  [[nodiscard]] std::string api(std::string_view request) const;

  /// Messages carry the `id` of their subscription.
  std::int64_t subscribe(std::string_view subject);
  void unsubscribe(std::int64_t id);

  /// A subscription to the replies of one task, whose subjects are `prefix` and a number.
  struct Inbox {
    std::int64_t id = 0;
    std::string prefix;

    [[nodiscard]] std::string subject(std::int64_t number) const;
    /// Nothing for a message that is no such reply.
    [[nodiscard]] std::optional<std::int64_t> number_of(const Frame& message) const;
  };
  Inbox open_inbox();

  /// Publishes with a reply subject in the connection's own inbox, and returns its number there.
  std::int64_t ask(std::string_view subject, std::string_view payload);
  [[nodiscard]] bool answers(const Frame& message, std::int64_t question) const;

  void publish(std::string_view subject, std::string_view reply, std::string_view payload,
               std::string_view header_block = {});

  /// Once pongs() has reached the result, the server has dealt with all that went before.
  std::int64_t ping();
  [[nodiscard]] std::int64_t pongs() const { return pongs_; }

  /// Sends and receives what it can, waiting up to `longest` if nothing has come. Returns whether
  /// any bytes moved. Call it only once next() has given nothing.
  bool exchange(Duration longest);

  /// Only sends, without waiting. Returns whether any bytes moved. A failure shows in exchange().
  bool flush();

  /// The next message received, whose views last until exchange(). Answers the server's pings.
  /// Throws the server's complaints; after one of `authorization` it may be called again.
  std::optional<Frame> next();

  /// Since the connection was made. The server has nothing beyond those sent.
  [[nodiscard]] std::uint64_t bytes_queued() const { return sent_ + output_.size() - written_; }
  [[nodiscard]] std::uint64_t bytes_sent() const { return sent_; }

  /// Sends nothing from now on, but still receives.
  void stop_sending();

  /// It is fit for no other task.
  void retire() { retired_ = true; }
  [[nodiscard]] bool retired() const { return retired_; }

  /// Whether it still works after lying idle. Drops any messages.
  bool revive(Call& call);

  /// The error for a server that has not answered for that long.
  [[nodiscard]] ConnectionFailure silence(Duration waited) const;

 private:
  void sign_in(const NatsAccess& access, Duration patience, Call& call);
  Frame await_greeting(const NatsAccess& access, Duration patience, Call& call);
  bool await_pong(Duration patience, Call& call);
  std::optional<Frame> next_frame();
  bool receive();
  [[noreturn]] void complain(std::string_view text);

  Server server_;
  std::string api_prefix_;
  std::string inbox_prefix_;
  std::vector<std::string> secrets_;
  std::optional<Socket> socket_;
  std::string input_;
  std::size_t parsed_ = 0;
  std::size_t received_ = 0;
  std::string output_;
  std::size_t written_ = 0;
  std::uint64_t sent_ = 0;
  /// Put off until what the server said before it has been read.
  std::optional<SocketFailure> send_failure_;
  std::optional<Inbox> own_inbox_;
  std::int64_t last_number_ = 0;
  std::int64_t pings_ = 0;
  std::int64_t pongs_ = 0;
  std::chrono::steady_clock::time_point last_heard_;
  bool sending_ = true;
  bool retired_ = false;
};

}  // namespace streammill::nats
