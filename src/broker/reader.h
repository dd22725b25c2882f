#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/call.h"
#include "base/time.h"
#include "message/batch.h"
#include "message/position.h"

namespace streammill {

/// The oldest message that the partition still holds.
struct Earliest {};
/// The partition's end as it was when the Reader opened.
struct End {};
/// About this many messages before the range's end: fewer where offsets have holes.
struct Tail {
  std::int64_t messages = 0;
  std::optional<Position> not_before;
};

struct Range {
  PartitionId partition = 0;
  std::variant<Earliest, Position, Tail> from;
  std::variant<End, Position> to;  // exclusive
};

/// What a partition gave since the last poll, in its own order.
struct Delivery {
  PartitionId partition = 0;
  /// May be empty and yet advance `next`.
  MessageBatch batch;
  Position next;
  /// The range is whole, and no longer assigned.
  bool done = false;
  /// The broker stamped these itself, so no later message has an earlier time.
  bool times_rise = false;
};

/// Where an assigned range turned out to begin.
struct RangeStart {
  Position position;
  /// The partition holds nothing before it.
  bool is_earliest = false;
  /// An upper estimate of the range's messages, for progress only.
  std::int64_t expected_messages = 0;
};

struct TimeQuery {
  PartitionId partition = 0;
  TimePoint time;
};

/// Reads committed messages of one topic, without joining, committing or creating anything.
/// Not thread-safe. Every failure is an Error; no call waits on a silent broker for ever.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  Reader(Reader&&) = delete;
  Reader& operator=(Reader&&) = delete;
  virtual ~Reader() = default;

  /// Ascending.
  [[nodiscard]] virtual const std::vector<PartitionId>& partitions() const = 0;

  /// The position of the message that users know by `offset`. Throws if it is not in range.
  virtual Position position_of(PartitionId partition, std::string_view offset) = 0;

  [[nodiscard]] virtual Position end_of(PartitionId partition) const = 0;

  /// Why reading cannot go on from a stored position, such as "offset 2, but it runs from offset
  /// 6 to its end at 10". Nothing if it can.
  [[nodiscard]] virtual std::optional<std::string> gap_at(PartitionId partition,
                                                          const Position& position) const = 0;

  /// The position just after a message that this reader delivered.
  [[nodiscard]] virtual Position position_after(const Message& message) const = 0;

  /// For each query, a position that no message stamped at or after its time comes before, as
  /// late as the broker can tell. Nothing if there is no such message before the End.
  virtual std::vector<std::optional<Position>> locate(std::span<const TimeQuery> queries,
                                                      Call& call) = 0;

  /// Starts reading a range whose partition has none. Does not block.
  virtual RangeStart assign(const Range& range) = 0;

  /// Abandons a partition's range, if it has one.
  virtual void drop(PartitionId partition) = 0;

  /// Waits until some assigned range advances. At least one must be assigned.
  virtual std::vector<Delivery> poll(Call& call) = 0;
};

}  // namespace streammill
