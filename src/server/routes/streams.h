#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "server/routes/setup.h"
#include "watch/hub.h"

namespace streammill::server {

/// The hub, kept in step with the store whichever process changes that: a topic that is disabled
/// stops, one that is pinned runs, and a profile that changes is opened afresh. Thread-safe.
///
/// Call neither this nor the hub while holding a Store, since both wait for threads that open one.
class Streams {
 public:
  explicit Streams(std::filesystem::path home);

  /// As the store is now. The hub has been told of it.
  std::shared_ptr<const Setup> setup();
  /// Commits what `write` does, and tells the hub.
  void change(const std::function<void(Store&)>& write);
  /// Throws NoSlot, and then stores nothing.
  void pin(const watch::StreamId& id, const std::string& person);

  watch::Hub& hub() { return *hub_; }

 private:
  void refresh();
  void commit(const std::function<void(Store&)>& write);
  void stop_disabled();
  void restore_pins();
  void keep_in_step(const std::stop_token& stop);

  std::filesystem::path home_;
  std::unique_ptr<watch::Hub> hub_;
  std::mutex mutex_;
  std::optional<std::string> stamp_;
  std::shared_ptr<const Setup> setup_ = std::make_shared<Setup>();
  std::jthread keeper_;
};

}  // namespace streammill::server
