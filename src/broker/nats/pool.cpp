#include "broker/nats/pool.h"

#include <optional>

#include "base/text.h"

namespace streammill::nats {
namespace {

constexpr std::size_t most_idle = 8;
constexpr Duration patience_with_one = std::chrono::seconds(5);
constexpr Duration patience_with_several = std::chrono::seconds(2);

}  // namespace

std::unique_ptr<Connection> Pool::acquire(Call& call) {
  while (std::unique_ptr<Connection> connection = take_idle()) {
    if (connection->revive(call)) return connection;
  }
  return connect(call);
}

void Pool::release(std::unique_ptr<Connection> connection) {
  if (connection->retired()) return;
  Idle& idle = idle_.get();
  const std::scoped_lock lock(idle.mutex);
  if (idle.connections.size() < most_idle) idle.connections.push_back(std::move(connection));
}

std::unique_ptr<Connection> Pool::take_idle() {
  Idle& idle = idle_.get();
  const std::scoped_lock lock(idle.mutex);
  if (idle.connections.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(idle.connections.back());
  idle.connections.pop_back();
  return connection;
}

std::unique_ptr<Connection> Pool::connect(Call& call) {
  const NatsAccess access = options_.access();
  const std::size_t count = access.servers.size();
  const Duration patience = count == 1 ? patience_with_one : patience_with_several;
  const std::size_t first = preferred_;
  std::optional<ConnectionFailure> furthest;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t index = (first + i) % count;
    try {
      auto connection = std::make_unique<Connection>(access.servers[index], access, patience, call);
      preferred_ = index;
      return connection;
    } catch (const ConnectionFailure& failure) {
      if (!furthest || failure.step() > furthest->step()) furthest = failure;
    }
    if (call.expired()) break;
  }
  throw ConnectionFailure(
      furthest->code(), furthest->step(),
      fmt("{}{}", furthest->what(), count > 1 ? " The profile's other servers failed too." : ""));
}

ClusterCheck Pool::check(Call& call) {
  const NatsAccess access = options_.access();
  ClusterCheck check;
  for (const NatsServer& server : access.servers) {
    auto connection = std::make_unique<Connection>(server, access, patience_with_one, call);
    if (connection->server().uses_tls) check.also_used = {ConnectionStep::tls};
    release(std::move(connection));
  }
  return check;
}

}  // namespace streammill::nats
