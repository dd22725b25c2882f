#include "broker/nats/stream_reader.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/lookups.h"
#include "broker/nats/evictions.h"
#include "broker/nats/subject_reader.h"
#include "broker/nats/transfer.h"

namespace streammill::nats {
namespace {

/// Where the time moved on between two neighbouring messages of the topic.
struct Tick {
  TimePoint before;
  TimePoint after;
  std::int64_t sequence = 0;
};

constexpr std::size_t most_ticks = 64 * 1024;

class StreamReader final : public Reader {
 public:
  StreamReader(Pool& pool, StoredTopic topic, const ReaderOptions& options)
      : session_(pool, transfer_patience),
        topic_(std::move(topic)),
        ids_(choose_partitions({0}, options)),
        budget_(options.budget),
        follows_(options.follow),
        first_(topic_.stream.first),
        end_(options.ends.empty() ? topic_.stream.end : to_sequence(options.ends.at(0))) {
    check_readable(topic_);
  }

  [[nodiscard]] const std::vector<PartitionId>& partitions() const override { return ids_; }

  [[nodiscard]] std::string topic_identity() const override { return topic_.stream.identity(); }

  [[nodiscard]] std::string warning() const override {
    if (topic_.filter.empty()) return {};
    const Stream& stream = topic_.stream;
    std::vector<std::string> parts;
    if (!stream.stores_all(topic_.filter)) {
      parts.push_back(fmt(
          "Stream {} stores only {}, so following {} misses its other subjects. Add them to the "
          "stream, or follow each of them by itself.",
          in_quotes(stream.name), in_quotes(join(stream.subjects(), ", ")),
          in_quotes(topic_.filter)));
    }
    if (stream.subject_limit() > 0 && !topic_.is_whole_stream()) {
      parts.push_back(
          fmt("Stream {0} keeps only {1} of each subject, and a follower of {2} that falls further "
              "behind is not told. Follow {0} to be told.",
              in_quotes(stream.name), counted(stream.subject_limit(), "message"),
              in_quotes(topic_.filter)));
    }
    return join(parts, " ");
  }

  Position position_of(PartitionId /*partition*/, std::string_view offset,
                       Call& /*call*/) override {
    const std::optional<std::int64_t> sequence = whole_number(offset);
    if (!sequence) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} is not an offset. Give a whole number from 1 up, or 'earliest'.",
                      in_quotes(offset)));
    }
    if (*sequence < 0) throw foreign_position(topic_.name);
    if (*sequence >= first_ && *sequence <= end_) return to_position(*sequence);
    throw Error(ErrorCode::offset_out_of_range,
                fmt("cannot start {}[0] at {}. Choose an offset in that range, or 'earliest'.",
                    topic_.name, outside(*sequence)));
  }

  [[nodiscard]] Position end_of(PartitionId /*partition*/) const override {
    return to_position(end_);
  }

  Continuity continuity(PartitionId /*partition*/, const Position& position, Call& call) override {
    using enum Continuity::State;
    if (is_subject_position(position)) {
      return {.state = lost, .detail = "a position from when no stream stored it"};
    }
    const std::int64_t sequence = to_sequence(position);
    if (sequence >= 0 && sequence < first_ && position == purged_position(sequence + 1)) {
      doubted_ = position;
      return {.state = unknown,
              .detail = fmt("offset {}: the stream began there after a purge or a deletion, which "
                            "moves another client's consumer past what it has not read",
                            sequence + 1)};
    }
    if (position != to_position(sequence) || sequence < 0) throw foreign_position(topic_.name);
    if (sequence > 0 && sequence < first_ && !topic_.is_whole_stream()) {
      doubted_ = position;
      return {.state = unknown,
              .detail = outside(sequence) + ", though perhaps only those of other subjects"};
    }
    if (sequence < first_ || sequence > end_) return {.state = lost, .detail = outside(sequence)};
    if (may_have_evicted(session_, topic_, sequence, call)) {
      // Not lost, which would start again at the earliest message, before this position.
      return {.state = unknown,
              .detail = fmt("offset {}: the stream keeps only {} of each subject "
                            "(max_msgs_per_subject), and some after that offset are gone",
                            sequence, counted(topic_.stream.subject_limit(), "message"))};
    }
    unbroken_from_ = sequence;
    return {};
  }

  [[nodiscard]] Position position_after(const Message& message) const override {
    return to_position(message.offset + 1);
  }

  std::vector<std::optional<Position>> locate(std::span<const TimeQuery> queries,
                                              Call& call) override {
    std::vector<std::optional<Position>> positions;
    for (const TimeQuery& query : queries) {
      const std::int64_t sequence = first_since(query.time, call);
      positions.push_back(sequence < end_ ? std::optional(offer(sequence)) : std::nullopt);
    }
    return positions;
  }

  std::vector<TailStart> tails(std::span<const TailQuery> queries, Call& /*call*/) override {
    std::vector<TailStart> starts;
    for (const TailQuery& query : queries) {
      const std::int64_t start = std::max({first_, to_sequence(query.before) - query.messages,
                                           query.not_before ? to_sequence(*query.not_before) : 0});
      starts.push_back({.position = offer(start), .is_earliest = start == first_});
    }
    return starts;
  }

  RangeStart assign(const Range& range) override {
    const auto* from = std::get_if<Position>(&range.from);
    if (from != nullptr && *from == doubted_) from = nullptr;
    const auto* to = std::get_if<Position>(&range.to);
    const std::int64_t start = from != nullptr ? to_sequence(*from) : first_;
    const std::int64_t end = to != nullptr ? to_sequence(*to) : end_;
    const bool evicts = topic_.stream.subject_limit() > 0 && topic_.is_whole_stream();
    transfer_.emplace(
        session_, topic_,
        Transfer::Bounds{.from = start,
                         .to = std::holds_alternative<Never>(range.to) ? Transfer::never : end,
                         .from_oldest = from == nullptr || (start == first_ && offered_first_),
                         .unbroken_from = evicts ? unbroken_from_ : Transfer::never},
        budget_);
    // Under a filter the stream's own count would make a small read look too large to hold.
    if (!topic_.filter.empty()) return {.position = to_position(start)};
    return {.position = to_position(start),
            .expected_messages = std::clamp<std::int64_t>(
                end - start, 0, topic_.stream.info.number("state.messages"))};
  }

  void drop(PartitionId /*partition*/) override { transfer_.reset(); }

  std::vector<Delivery> poll(Call& call) override {
    std::vector<Delivery> deliveries;
    std::optional<Delivery> delivery = transfer_->poll(!follows_, call);
    if (!delivery) return deliveries;
    note_ticks(delivery->batch.messages);
    if (delivery->done) transfer_.reset();
    deliveries.push_back(std::move(*delivery));
    return deliveries;
  }

 private:
  [[nodiscard]] std::string outside(std::int64_t sequence) const {
    return fmt("offset {}: it runs from offset {} to its end at {}{}", sequence, first_, end_,
               sequence > 0 ? removed_offsets(sequence, first_) : "");
  }

  /// A start that was chosen for being the oldest, and not stored or given by the user.
  Position offer(std::int64_t sequence) {
    offered_first_ = offered_first_ || sequence == first_;
    return to_position(sequence);
  }

  /// A read of the newest messages asks next where one of their times begins.
  void note_ticks(std::span<const Message> messages) {
    for (std::size_t i = 1; i < messages.size() && ticks_.size() < most_ticks; ++i) {
      if (messages[i].timestamp_ms == messages[i - 1].timestamp_ms) continue;
      ticks_.push_back({.before = TimePoint(Duration(messages[i - 1].timestamp_ms)),
                        .after = TimePoint(Duration(messages[i].timestamp_ms)),
                        .sequence = messages[i].offset});
    }
  }

  /// Bisects. A consumer could start at a time, but where a stream in memory has holes, that
  /// crashes a server of version 2.9.
  std::int64_t first_since(TimePoint time, Call& call) {
    const Document& info = topic_.stream.info;
    if (time <= info.time("state.first_ts")) return first_;
    const TimePoint last = info.time("state.last_ts");
    if (time > last && last > TimePoint()) return end_;
    for (const Tick& tick : ticks_) {
      if (tick.before < time && time <= tick.after) return tick.sequence;
    }
    std::int64_t low = first_;
    std::int64_t found = end_;
    for (std::int64_t high = end_; low < high;) {
      const std::int64_t middle = low + (high - low) / 2;
      const std::optional<StoredMessage> message = first_from(session_, topic_, middle, call);
      if (message && message->time < time) {
        low = message->sequence + 1;
      } else {
        high = middle;
        if (message) found = message->sequence;
      }
    }
    return found;
  }

  Session session_;
  StoredTopic topic_;
  std::vector<PartitionId> ids_;
  Budget budget_;
  bool follows_;
  std::int64_t first_;
  std::int64_t end_;
  /// The holes before it are older than the reader's start, or have been reported.
  std::int64_t unbroken_from_ = end_;
  /// A position before the oldest message that was reported as unknown, and so stands for that.
  std::optional<Position> doubted_;
  bool offered_first_ = false;
  std::vector<Tick> ticks_;
  std::optional<Transfer> transfer_;
};

}  // namespace

std::unique_ptr<Reader> open_stream_reader(Pool& pool, StoredTopic topic,
                                           const ReaderOptions& options) {
  return std::make_unique<StreamReader>(pool, std::move(topic), options);
}

}  // namespace streammill::nats
