#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lake/file_store.h"

namespace streammill::lake {

struct StoredFile {
  std::string location;
  std::int64_t bytes = 0;
  /// By the store's clock.
  TimePoint written;
};

/// A store that also knows how large and how old its files are.
class InventoriedStore : public FileStore {
 public:
  /// The files of list(), in any order.
  virtual std::vector<StoredFile> inventory(const std::string& folder, Call& call) = 0;
};

/// Throws unsupported_table if `files` is no such store.
std::vector<StoredFile> inventory_of(FileStore& files, const std::string& folder, Call& call);

}  // namespace streammill::lake
