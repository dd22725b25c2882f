#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "broker/reader.h"

/// Fixes and cuts ranges for others to read. No range here ends at Never, and each of a call's is
/// in another partition.
namespace streammill {

/// For each range, a position in it that none of its messages comes before, and whose continuity
/// another Reader can judge. Nothing if it is sure to have no message.
std::vector<std::optional<Position>> range_starts(Reader& reader, std::span<const Range> ranges,
                                                  Call& call);

/// For each partition, ascending positions strictly inside its range, about `messages` apart.
/// Throws limit_exceeded rather than give more than `most` in all.
std::map<PartitionId, std::vector<Position>> range_cuts(Reader& reader, const Positions& from,
                                                        const Positions& to, std::int64_t messages,
                                                        std::int64_t most, Call& call);

/// A Reader is also this if its positions do not count messages, so that the two functions above
/// cannot go by Reader::tails().
class Surveyor {
 public:
  Surveyor() = default;
  Surveyor(const Surveyor&) = delete;
  Surveyor& operator=(const Surveyor&) = delete;
  Surveyor(Surveyor&&) = delete;
  Surveyor& operator=(Surveyor&&) = delete;
  virtual ~Surveyor() = default;

  /// As range_starts().
  virtual std::vector<std::optional<Position>> first_positions(std::span<const Range> ranges,
                                                               Call& call) = 0;

  /// As Reader::tails(), for long steps, of which it reads little. Each query has `not_before`.
  virtual std::vector<TailStart> strides(std::span<const TailQuery> queries, Call& call) = 0;
};

/// Where a range that does not end at Never ends.
Position range_end(const Reader& reader, const Range& range);

}  // namespace streammill
