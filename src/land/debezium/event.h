#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "land/debezium/change.h"

namespace streammill::land::debezium {

/// A message's value, be it an envelope from any database or a flattened row.
struct Event {
  enum class Operation : std::uint8_t { snapshot, write, remove, truncate, tombstone, none };

  /// Throws Unusable or record::Misfit.
  static Event read(const Datum& payload);

  Operation operation = Operation::none;
  bool is_mongo = false;
  /// `before` may have zeros in place of the columns that the database did not log.
  bool may_pad = false;
  /// `after` has only the fields that changed.
  bool is_patch = false;
  std::vector<Cell> before;
  std::vector<Cell> after;
  std::optional<std::int64_t> source_position;
  /// The documents that the cells point into.
  std::vector<Value> owners;
};

/// An object's members. None for anything else.
std::vector<Cell> cells_of(const Datum& object);

}  // namespace streammill::land::debezium
