#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lake/catalog.h"

namespace streammill::lake {

/// Each table's current metadata file. Thread-safe.
class Pointers {
 public:
  Pointers() = default;
  Pointers(const Pointers&) = delete;
  Pointers& operator=(const Pointers&) = delete;
  Pointers(Pointers&&) = delete;
  Pointers& operator=(Pointers&&) = delete;
  virtual ~Pointers() = default;

  virtual std::vector<TableName> names(Call& call) = 0;
  virtual std::optional<std::string> get(const TableName& name, Call& call) = 0;

  /// Durable and atomic. Returns false unless the pointer was `from`, where nothing stands for no
  /// table. Throws commit_unknown if it cannot tell whether it moved.
  virtual bool compare_and_swap(const TableName& name, const std::optional<std::string>& from,
                                const std::string& to, Call& call) = 0;

  virtual bool remove(const TableName& name, Call& call) = 0;
};

/// A catalog that writes and syncs the metadata files itself. New tables go under `warehouse`.
std::shared_ptr<Catalog> pointer_catalog(std::shared_ptr<Pointers> pointers, std::string warehouse,
                                         std::shared_ptr<FileStore> files,
                                         std::shared_ptr<Clock> clock);

}  // namespace streammill::lake
