#include "broker/kafka/connection_pool.h"

namespace streammill::kafka {
namespace {

constexpr std::size_t most_idle = 4;

// librdkafka reports a repeated error only once, so a client that has met one could not say
// why its next call fails.
bool met_trouble(Connection& connection) {
  const Trouble& trouble = connection.trouble();
  return trouble.all_brokers_down || trouble.code != RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace

ConnectionPool::Lease ConnectionPool::acquire() {
  std::unique_ptr<Connection> connection = take_idle();
  while (connection && met_trouble(*connection)) connection = take_idle();
  if (!connection) connection = std::make_unique<Connection>(options_, role_);
  return {connection.release(),
          [this](Connection* used) { give_back(std::unique_ptr<Connection>(used)); }};
}

std::unique_ptr<Connection> ConnectionPool::take_idle() {
  Idle& idle = idle_.get();
  const std::scoped_lock lock(idle.mutex);
  if (idle.connections.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(idle.connections.back());
  idle.connections.pop_back();
  return connection;
}

void ConnectionPool::give_back(std::unique_ptr<Connection> connection) {
  if (connection->is_retired()) {
    // Whatever silenced it has probably silenced the idle ones, each of which would fail a call.
    for (auto other = take_idle(); other; other = take_idle()) other.reset();
    return;
  }
  if (met_trouble(*connection)) return;
  Idle& idle = idle_.get();
  const std::scoped_lock lock(idle.mutex);
  if (idle.connections.size() < most_idle) idle.connections.push_back(std::move(connection));
}

}  // namespace streammill::kafka
