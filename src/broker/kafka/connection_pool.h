#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/process_local.h"
#include "broker/kafka/connection.h"

namespace streammill::kafka {

/// Keeps idle connections of one role warm. Thread-safe, and starts afresh after a fork.
class ConnectionPool {
 public:
  /// The sole use of a connection. It goes back to the pool unless it met trouble.
  using Lease = std::shared_ptr<Connection>;

  ConnectionPool(KafkaOptions options, Role role)
      : options_(std::move(options)), role_(std::move(role)) {}

  /// The lease must not outlive the pool.
  Lease acquire();

 private:
  struct Idle {
    std::mutex mutex;
    std::vector<std::unique_ptr<Connection>> connections;
  };

  std::unique_ptr<Connection> take_idle();
  void give_back(std::unique_ptr<Connection> connection);

  KafkaOptions options_;
  Role role_;
  ProcessLocal<Idle> idle_;
};

}  // namespace streammill::kafka
