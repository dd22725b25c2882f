#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "broker/follower.h"
#include "lake/properties.h"

namespace streammill::land {

/// For each partition, the greatest event time seen, capped by the broker's time.
using Watermarks = std::map<PartitionId, TimePoint>;

/// How far a table has got in one topic. It is a property of the table, set in the same commit as
/// the rows, and so a stored format that must last.
struct Checkpoint {
  Bookmark bookmark;
  Watermarks watermarks;
  /// KeyedWriter's.
  std::string memo;
  TimePoint time;

  static std::string property_for(std::string_view topic);

  /// Empty if the properties have none. Throws unsupported_table for a damaged or a newer one.
  static Checkpoint of(const lake::Properties& properties, const std::string& topic);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool empty() const { return bookmark.positions.empty(); }

  /// One worker's share. No partitions stand for all.
  [[nodiscard]] Checkpoint only(std::span<const PartitionId> partitions) const;

  /// The table's checkpoint once a worker has moved its share from `start` to `end`. Throws
  /// commit_conflict unless that share is still at `start`, which fences a stale or second worker.
  [[nodiscard]] Checkpoint advanced(std::span<const PartitionId> partitions,
                                    const Checkpoint& start, Checkpoint end) const;
};

}  // namespace streammill::land
