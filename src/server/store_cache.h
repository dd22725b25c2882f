#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace streammill::server {

/// Differs after any process has changed the home folder's store. Empty while the last change is
/// so recent that the file's time might not tell it from the next.
std::optional<std::string> store_stamp(const std::filesystem::path& home);

/// Keeps what was read from the store until the store changes, so that a poll need not open it.
/// Never stale. Thread-safe.
template <class Value>
class StoreCache {
 public:
  explicit StoreCache(std::filesystem::path home) : home_(std::move(home)) {}

  /// `load()` gives the Value. Nothing is kept if it throws.
  template <class Load>
  Value get(const std::string& key, const Load& load) {
    const std::optional<std::string> stamp = store_stamp(home_);
    if (!stamp) return load();
    {
      const std::scoped_lock lock(mutex_);
      if (*stamp != stamp_ || values_.size() >= most_values) values_.clear();
      stamp_ = *stamp;
      if (const auto found = values_.find(key); found != values_.end()) return found->second;
    }
    Value value = load();
    const std::scoped_lock lock(mutex_);
    if (*stamp == stamp_) values_.emplace(key, value);
    return value;
  }

 private:
  static constexpr std::size_t most_values = 4096;

  std::filesystem::path home_;
  std::mutex mutex_;
  std::string stamp_;
  std::map<std::string, Value> values_;
};

}  // namespace streammill::server
