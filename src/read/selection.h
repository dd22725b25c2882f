#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "message/position.h"

namespace streammill {

/// Which end a read starts from, and so the order of its rows.
struct StartOffset {
  bool newest_first = true;
  /// Oldest first from these offsets, spelled as `_sm_offset` shows them, or "earliest".
  std::map<PartitionId, std::string> by_partition;

  /// Reads "latest", "earliest", or PARTITION:OFFSET pairs such as "0:1500,1:earliest".
  static StartOffset parse(std::string_view text);
};

/// Reads numbers, or names as `_sm_partition` shows them.
std::vector<PartitionId> parse_partitions(std::span<const std::string> names);

/// Which messages of a topic are wanted.
struct Selection {
  std::string topic;
  /// No value means every message.
  std::optional<std::int64_t> limit = 1000;
  StartOffset offset;
  std::optional<TimePoint> since;  // inclusive
  std::optional<TimePoint> until;  // exclusive
  /// No value means those named in `offset`, or else all.
  std::optional<std::vector<PartitionId>> partitions;
  /// An SQL condition. `limit` counts the messages that meet it.
  std::optional<std::string> where;

  /// Throws invalid_argument, before any broker is asked.
  void validate() const;

  /// Empty for all of them.
  [[nodiscard]] std::vector<PartitionId> chosen_partitions() const;
};

}  // namespace streammill
