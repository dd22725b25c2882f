#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace streammill {

using PartitionId = std::int32_t;

/// Where to resume in one partition. Only the broker that made it knows what the bytes mean;
/// everyone may compare them.
struct Position {
  std::string bytes;

  auto operator<=>(const Position&) const = default;
};

using Positions = std::map<PartitionId, Position>;

}  // namespace streammill
