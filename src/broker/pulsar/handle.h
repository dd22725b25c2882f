#pragma once

#include <memory>
#include <span>
#include <vector>

#include "broker/pulsar/session.h"

namespace streammill::pulsar {

/// A consumer or a producer at a broker, for as long as this lasts.
class Handle {
 public:
  enum class Role : std::uint8_t { consumer, producer };

  Handle(std::shared_ptr<Connection> connection, Role role)
      : connection_(std::move(connection)),
        inbox_{.is_consumers = role == Role::consumer},
        id_(connection_->claim(inbox_)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  Handle(Handle&&) = delete;
  Handle& operator=(Handle&&) = delete;
  ~Handle();

  [[nodiscard]] std::int64_t id() const { return id_; }
  [[nodiscard]] Connection& connection() const { return *connection_; }
  [[nodiscard]] Request request(Command command) const { return {connection_, std::move(command)}; }
  [[nodiscard]] std::deque<Reply>& inbox() { return inbox_.replies; }

  [[nodiscard]] bool lost() const { return inbox_.closed || connection_->lost(); }
  /// Throws Interrupted if it is lost.
  void require() const;

  /// For a caller that must know when it is closed.
  Request closing();

 private:
  [[nodiscard]] Command farewell() const;

  std::shared_ptr<Connection> connection_;
  Inbox inbox_;
  std::int64_t id_;
};

using Handles = std::vector<std::unique_ptr<Handle>>;

/// A subscription that lasts only while its consumer does, under a name of its own.
SubscribeOptions passing_subscription(std::string topic, Place from);

struct Subscribed {
  Handles consumers;
  /// Refusals among them.
  std::vector<Reply> replies;
};

Subscribed try_subscribe(Session& session, std::span<const SubscribeOptions> options,
                         std::string_view action, Call& call);

/// Throws if any is refused.
Handles subscribe(Session& session, std::span<const SubscribeOptions> options,
                  std::string_view action, Call& call);

/// Each subscription's `mark`, and its partition's last `entry`.
std::vector<Reply> last_ids(Session& session, const Handles& consumers, std::string_view action,
                            Call& call);

/// Returns once the broker has let them go.
void close(Session& session, const Handles& handles, Call& call);

}  // namespace streammill::pulsar
