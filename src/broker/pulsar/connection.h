#pragma once

#include <poll.h>
#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/call.h"
#include "broker/pulsar/commands.h"
#include "broker/pulsar/pulsar_broker.h"

namespace streammill {
class Socket;
}

namespace streammill::pulsar {

/// How to get to one broker.
struct Route {
  /// A host, and perhaps a port.
  std::string server;
  /// The broker that `server` is to pass the connection to, if it is a proxy.
  std::string behind_proxy;

  auto operator<=>(const Route&) const = default;
};

/// What came for one consumer or producer.
struct Inbox {
  /// So it holds only messages.
  bool is_consumers = false;
  std::deque<Reply> replies;
  /// The broker has let it go, as when the topic moves.
  bool closed = false;
};

/// One signed-in connection. It has no thread, so bytes move only in exchange().
class Connection {
 public:
  /// Throws ConnectionFailure, calling the server `address`.
  Connection(const Route& route, std::string address, const PulsarAccess& access, Call& call);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  Connection(Connection&&) = delete;
  Connection& operator=(Connection&&) = delete;
  ~Connection();

  /// Queues a command whose answer, if it has one, does not matter.
  void send(const Command& command, std::string_view entry = {});
  /// Queues a command, and gives the id under which to find its answer.
  std::int64_t ask(const Command& command);
  std::optional<Reply> take_answer(std::int64_t request);

  /// Gives the id of a new consumer or producer, whose inbox lasts until release().
  std::int64_t claim(Inbox& inbox);
  void release(std::int64_t handle) { inboxes_.erase(handle); }

  /// Neither blocks. A failure only marks the connection as lost.
  void flush();
  /// Returns whether any bytes arrived.
  bool exchange();

  void close(std::string reason);
  [[nodiscard]] bool lost() const;
  /// Throws Interrupted if it is lost.
  void require() const;

  [[nodiscard]] pollfd interest() const;
  [[nodiscard]] bool all_sent() const { return outgoing_.empty(); }
  [[nodiscard]] const std::string& address() const { return address_; }
  /// The broker's answer to signing in.
  [[nodiscard]] const Reply& welcome() const { return *welcome_; }

 private:
  void sign_in(const Route& route, const PulsarAccess& access, Call& call);
  /// These throw SocketFailure.
  void transmit();
  bool receive();
  void dispatch_frames();
  void dispatch(Reply reply);

  std::string address_;
  pid_t process_;
  std::unique_ptr<Socket> socket_;
  std::string lost_because_ = "it belongs to the parent process";
  std::optional<Reply> welcome_;
  std::string outgoing_;
  /// Its first `received_` bytes are frames still to be read.
  std::string incoming_;
  std::size_t received_ = 0;
  std::int64_t next_id_ = 1;
  std::map<std::int64_t, std::optional<Reply>> answers_;
  std::map<std::int64_t, Inbox*> inboxes_;
};

[[nodiscard]] bool uses_tls(const PulsarAccess& access);

}  // namespace streammill::pulsar
