#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "message/position.h"

namespace streammill {

/// How a broker's users know its partitions and offsets.
struct Naming {
  /// Offsets are each message's id(): whole numbers joined by colons, as in 12:7:3.
  bool text_offsets = false;
  /// If not empty, partitions are text: this, and their number in `partition_digits` digits.
  std::string_view partition_prefix;
  std::size_t partition_digits = 0;

  [[nodiscard]] bool text_partitions() const { return !partition_prefix.empty(); }
  [[nodiscard]] std::string partition_name(PartitionId partition) const;
};

/// Reads a partition's number, or its name under any Naming.
std::optional<PartitionId> parse_partition(std::string_view text);

/// The order of two text offsets along their partition.
bool offset_precedes(std::string_view left, std::string_view right);

}  // namespace streammill
