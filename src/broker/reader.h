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
/// No end, unless the partition is closed. Only for a Reader that was opened to follow.
struct Never {};

struct Range {
  PartitionId partition = 0;
  std::variant<Earliest, Position> from;
  std::variant<End, Position, Never> to;  // exclusive
};

/// What a partition gave since the last poll, in its own order.
struct Delivery {
  PartitionId partition = 0;
  /// May be empty and yet advance `next`.
  MessageBatch batch;
  Position next;
  /// The range is whole, and no longer assigned.
  bool done = false;
  /// The broker stamped these itself, so no later message has a much earlier time.
  bool times_rise = false;
  /// About how many messages the partition holds after these, if the broker says.
  std::optional<std::int64_t> behind;
};

/// Where an assigned range turned out to begin.
struct RangeStart {
  Position position;
  /// An upper estimate of the range's messages, for progress only. Nothing if there is none.
  std::optional<std::int64_t> expected_messages;
};

struct TimeQuery {
  PartitionId partition = 0;
  TimePoint time;
};

struct TailQuery {
  PartitionId partition = 0;
  std::int64_t messages = 0;
  Position before;
  std::optional<Position> not_before;
};

struct TailStart {
  Position position;
  /// The partition holds nothing before it.
  bool is_earliest = false;
};

/// Whether the broker still has everything that followed a stored position.
struct Continuity {
  enum class State : std::uint8_t { intact, lost, unknown };

  State state = State::intact;
  /// Unless intact, it follows "cannot resume orders[0] at ", as in "offset 2: it runs from offset
  /// 6 to its end at 10". A range may begin at a position that is unknown, but not at a lost one.
  std::string detail;
};

/// How a Continuity's detail ends where offsets are numbers. Empty unless `offset` is before
/// `first`.
std::string removed_offsets(std::int64_t offset, std::int64_t first);

/// Reads committed messages of one topic, and leaves nothing behind on the broker. Not
/// thread-safe. Every failure is an Error; no call waits on a silent broker for ever.
///
/// Positions are stored, so their bytes are a format that must last. Bytes that this broker did
/// not make are refused by continuity(), with invalid_argument.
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

  /// The closed partitions whose keys this one took over. Their ids are lower.
  [[nodiscard]] virtual std::vector<PartitionId> parents_of(PartitionId /*partition*/) const {
    return {};
  }

  /// Differs once the topic has been deleted and made again. Empty if the broker cannot tell, and
  /// perhaps unless the Reader follows.
  [[nodiscard]] virtual std::string topic_identity() const = 0;
  /// Asked afresh, where reading would go on into a topic that was made again and not fail.
  virtual std::string present_identity(Call& /*call*/) { return topic_identity(); }

  /// What a follower's user must be told about the topic at the start, or empty.
  [[nodiscard]] virtual std::string warning() const { return {}; }

  /// The position of the message that users know by `offset`. Throws invalid_argument for what is
  /// no offset, and offset_out_of_range for one that the partition does not have.
  virtual Position position_of(PartitionId partition, std::string_view offset, Call& call) = 0;

  /// After every message that was acknowledged before the Reader opened.
  [[nodiscard]] virtual Position end_of(PartitionId partition) const = 0;

  virtual Continuity continuity(PartitionId partition, const Position& position, Call& call) = 0;

  /// The same for a partition that the topic no longer has.
  [[nodiscard]] virtual Continuity continuity_of_removed(PartitionId /*partition*/,
                                                         const Position& /*position*/) const {
    return {};
  }

  /// The position just after a message that this reader delivered.
  [[nodiscard]] virtual Position position_after(const Message& message) const = 0;

  /// For each query, a position that no message stamped at or after its time comes before, as
  /// late as the broker can tell. Nothing if there is no such message before the End.
  virtual std::vector<std::optional<Position>> locate(std::span<const TimeQuery> queries,
                                                      Call& call) = 0;

  /// For each query, a position about that many messages before `before`. Too near costs the
  /// caller another round and too far costs reading; neither changes a result. But it is less than
  /// `before` unless it is the earliest or `not_before`, and never less than `not_before`.
  virtual std::vector<TailStart> tails(std::span<const TailQuery> queries, Call& call) = 0;

  /// Starts reading a range whose partition has none. Does not block.
  virtual RangeStart assign(const Range& range) = 0;

  /// Abandons a partition's range, if it has one.
  virtual void drop(PartitionId partition) = 0;

  /// Waits until some assigned range advances; at least one must be assigned. Throws
  /// offset_out_of_range rather than skip messages that were removed meanwhile. A Reader that
  /// follows also returns, with nothing, after about a Call::wait_slice in which nothing came.
  virtual std::vector<Delivery> poll(Call& call) = 0;
};

}  // namespace streammill
