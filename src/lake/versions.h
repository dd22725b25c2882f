#pragma once

#include <cstdint>
#include <optional>

#include "lake/table.h"

namespace streammill::lake {

/// Which version a user asks for. With neither member it is the current one.
struct VersionChoice {
  /// A snapshot's id, or its sequence number.
  std::optional<std::int64_t> number;
  std::optional<TimePoint> time;

  [[nodiscard]] bool is_current() const { return !number && !time; }
};

struct Version {
  /// Keeps the other two alive.
  MetadataPointer metadata;
  /// Null if the table has never had rows.
  const Snapshot* snapshot = nullptr;
  /// An earlier version has the schema that it had then.
  const Schema* schema = nullptr;
};

/// Throws table_not_found, saying which versions the table has.
Version find_version(const Table& table, const VersionChoice& choice);

}  // namespace streammill::lake
