#pragma once

#include <arrow/buffer.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "lake/pointer_catalog.h"
#include "support/manual_clock.h"

namespace streammill::lake {

class MemoryStore : public FileStore {
 public:
  void write(const std::string& location, std::string_view bytes, Call&) override {
    const std::scoped_lock lock(mutex_);
    files_[location] = arrow::Buffer::FromString(std::string(bytes));
    unsynced_.insert(location);
  }

  void sync(std::span<const std::string> locations, Call&) override {
    const std::scoped_lock lock(mutex_);
    for (const std::string& location : locations) {
      if (!files_.contains(location)) throw MissingFile(location);
      unsynced_.erase(location);
    }
  }

  std::shared_ptr<arrow::Buffer> read(const std::string& location, std::optional<ByteRange> range,
                                      Call&) override {
    const std::scoped_lock lock(mutex_);
    const auto found = files_.find(location);
    if (found == files_.end()) throw MissingFile(location);
    const ByteRange part = range.value_or(ByteRange{.size = found->second->size()});
    if (part.offset + part.size > found->second->size()) throw ShortFile(location);
    ++reads;
    bytes_read += part.size;
    return arrow::SliceBuffer(found->second, part.offset, part.size);
  }

  void remove(const std::string& location, Call&) override {
    const std::scoped_lock lock(mutex_);
    files_.erase(location);
    unsynced_.erase(location);
  }

  std::vector<std::string> list(const std::string& folder, Call&) override {
    const std::scoped_lock lock(mutex_);
    const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
    std::vector<std::string> found;
    for (auto file = files_.lower_bound(prefix);
         file != files_.end() && file->first.starts_with(prefix); ++file) {
      found.push_back(file->first);
    }
    return found;
  }

  /// What a crash might lose.
  [[nodiscard]] std::set<std::string> unsynced() const {
    const std::scoped_lock lock(mutex_);
    return unsynced_;
  }

  std::atomic<std::int64_t> reads = 0;
  std::atomic<std::int64_t> bytes_read = 0;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<arrow::Buffer>> files_;
  std::set<std::string> unsynced_;
};

class MemoryPointers : public Pointers {
 public:
  std::vector<TableName> names(Call&) override {
    const std::scoped_lock lock(mutex_);
    std::vector<TableName> all;
    all.reserve(pointers_.size());
    for (const auto& [name, file] : pointers_) all.push_back(name);
    return all;
  }

  std::optional<std::string> get(const TableName& name, Call&) override {
    const std::scoped_lock lock(mutex_);
    return current(name);
  }

  bool compare_and_swap(const TableName& name, const std::optional<std::string>& from,
                        const std::string& to, Call&) override {
    const std::scoped_lock lock(mutex_);
    if (current(name) != from) return false;
    pointers_[name] = to;
    return true;
  }

  bool remove(const TableName& name, Call&) override {
    const std::scoped_lock lock(mutex_);
    return pointers_.erase(name) > 0;
  }

 private:
  [[nodiscard]] std::optional<std::string> current(const TableName& name) const {
    const auto found = pointers_.find(name);
    return found == pointers_.end() ? std::nullopt : std::optional(found->second);
  }

  std::mutex mutex_;
  std::map<TableName, std::string> pointers_;
};

/// A lake that touches no disk. Give it subclasses of the parts to inject faults.
struct MemoryLake {
  std::shared_ptr<MemoryStore> files = std::make_shared<MemoryStore>();
  std::shared_ptr<MemoryPointers> pointers = std::make_shared<MemoryPointers>();
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Lake lake{.catalog = pointer_catalog(pointers, "memory://lake", files, clock),
            .files = files,
            .clock = clock};
};

}  // namespace streammill::lake
