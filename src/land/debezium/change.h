#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "land/changes.h"
#include "land/debezium/connect_type.h"

namespace streammill::land::debezium {

struct Cell {
  std::string_view name;
  Value value;
  /// Null if it is to be inferred.
  const ConnectType* type = nullptr;
};

struct Row {
  Action action = Action::put;
  std::vector<Cell> cells;
};

/// What one message asks of a table.
struct Change {
  /// No two have the same action.
  std::vector<Row> rows;
  std::optional<std::int64_t> source_position;
  /// Of its put, as ChangeGroup has them.
  std::vector<std::string> unchanged;
  bool is_patch = false;
  /// The documents that the cells point into.
  std::vector<Value> owners;
};

}  // namespace streammill::land::debezium
