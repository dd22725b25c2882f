#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/process_local.h"
#include "broker/nats/connection.h"

namespace streammill::nats {

/// Keeps idle connections for the next call. Thread-safe, and usable after a fork.
class Pool {
 public:
  explicit Pool(NatsOptions options) : options_(std::move(options)) {}

  [[nodiscard]] const std::string& address() const { return options_.address; }

  /// An idle connection that works, or else a new one to the first server that answers.
  std::unique_ptr<Connection> acquire(Call& call);
  void release(std::unique_ptr<Connection> connection);

  /// Connects to every server.
  ClusterCheck check(Call& call);

 private:
  struct Idle {
    std::mutex mutex;
    std::vector<std::unique_ptr<Connection>> connections;
  };

  std::unique_ptr<Connection> take_idle();
  std::unique_ptr<Connection> connect(Call& call);

  NatsOptions options_;
  ProcessLocal<Idle> idle_;
  /// The server that answered last.
  std::atomic<std::size_t> preferred_ = 0;
};

}  // namespace streammill::nats
