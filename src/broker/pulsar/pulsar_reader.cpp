#include "broker/pulsar/pulsar_reader.h"

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "broker/division.h"
#include "broker/lookups.h"
#include "broker/pulsar/chunk_joiner.h"
#include "broker/pulsar/explorer.h"

namespace streammill::pulsar {
namespace {

class PulsarReader final : public Reader, public Surveyor {
 public:
  PulsarReader(SessionPool::Lease session, Admin& admin, const ReaderOptions& options, Call& call)
      : session_(std::move(session)),
        topic_(find_topic(*session_, options.topic, call)),
        ids_(choose_partitions(topic_.ids(), options)),
        follows_(options.follow),
        explorer_(*session_, topic_),
        feeds_(*session_, topic_.name) {
    const std::vector<Span> spans = explorer_.spans(ids_, call);
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      partitions_.emplace(ids_[i], Partition{.id = ids_[i],
                                             .span = spans[i],
                                             .batch{options.budget},
                                             .unpacker = Unpacker(ids_[i]),
                                             .joiner = ChunkJoiner(ids_[i])});
    }
    for (const auto& [id, end] : options.ends) partitions_.at(id).span.end = topic_.place_of(end);
    if (follows_) identity_ = admin.creation_time(session_->access(), topic_.partition(0), call);
  }

  [[nodiscard]] const std::vector<PartitionId>& partitions() const override { return ids_; }

  [[nodiscard]] std::string topic_identity() const override { return identity_; }

  Position position_of(PartitionId id, std::string_view offset, Call& call) override {
    const std::optional<Place> place = parse_place(offset);
    if (!place) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} is not an offset. Give it as _sm_offset has it, such as '12:7' or "
                      "'12:7:3', or 'earliest'.",
                      in_quotes(offset)));
    }
    const Span& span = partitions_.at(id).span;
    if (*place != span.end && *place != span.first && !holds(id, *place, call)) {
      throw Error(ErrorCode::offset_out_of_range,
                  fmt("cannot start {}[{}] at offset {}, where it has no message: {}. Choose an "
                      "_sm_offset of that partition, or 'earliest'.",
                      topic_.name, id, place->text(), extent(span)));
    }
    return to_position(*place);
  }

  [[nodiscard]] Position end_of(PartitionId id) const override {
    return to_position(partitions_.at(id).span.end);
  }

  /// Ledgers go whole, and nothing says how many entries one had, or which followed it.
  Continuity continuity(PartitionId id, const Position& position, Call& call) override {
    const Place place = topic_.place_of(position);
    const Span& span = partitions_.at(id).span;
    if (place >= span.first && (place <= span.end || place.begins_ledger())) return {};
    const std::array latest{PlaceIn{id, after_all}};
    // Markers and open transactions count here, and so may a last ledger that is gone.
    const Place written = explorer_.previous_ends(latest, call).front();
    const std::string detail = fmt("offset {}: {}", place.text(), extent(span));
    if (place > span.end) {
      if (place <= written) return {};
      return {.state = Continuity::State::lost, .detail = detail};
    }
    if (written <= span.first && !written.begins_ledger() && place.index == 0) {
      if (place == written) return {};
      if (place < written) {
        return {.state = Continuity::State::lost,
                .detail = detail + ", as retention or a deletion removed older messages"};
      }
    }
    return {.state = Continuity::State::unknown,
            .detail = detail + ", and Pulsar cannot tell whether any messages lay between"};
  }

  [[nodiscard]] Position position_after(const Message& message) const override {
    Place place = parse_place(message.id()).value();
    const bool in_batch = std::ranges::count(message.id(), ':') == 2;
    ++(in_batch ? place.index : place.entry);
    return to_position(place);
  }

  std::vector<std::optional<Position>> locate(std::span<const TimeQuery> queries,
                                              Call& call) override {
    std::vector<TimeQuery> asked;
    std::ranges::copy_if(queries, std::back_inserter(asked), [this](const TimeQuery& query) {
      return !partitions_.at(query.partition).is_empty();
    });
    std::vector<Place> places = explorer_.seek(asked, call);
    include_stragglers(asked, places, call);
    std::vector<std::optional<Position>> positions;
    auto place = places.begin();
    for (const TimeQuery& query : queries) {
      const Partition& partition = partitions_.at(query.partition);
      const Span& span = partition.span;
      const Place found = partition.is_empty() ? span.end : std::max(*place++, span.first);
      positions.push_back(found < span.end ? std::optional(to_position(found)) : std::nullopt);
    }
    return positions;
  }

  std::vector<TailStart> tails(std::span<const TailQuery> queries, Call& call) override {
    std::vector<StepBack> steps;
    for (const TailQuery& query : queries) {
      const Partition& partition = partitions_.at(query.partition);
      steps.push_back(
          {.partition = query.partition,
           .before = topic_.place_of(query.before),
           .entries = partition.entries_for(query.messages),
           .floor = std::max(query.not_before ? topic_.place_of(*query.not_before) : Place{},
                             partition.span.first)});
    }
    return stepped_back(steps, call);
  }

  std::vector<std::optional<Position>> first_positions(std::span<const Range> ranges,
                                                       Call& /*call*/) override {
    std::vector<std::optional<Position>> positions;
    for (const Range& range : ranges) {
      const Place first = start_of(range);
      const bool is_empty = first >= topic_.place_of(range_end(*this, range));
      positions.push_back(is_empty ? std::nullopt : std::optional(to_position(first)));
    }
    return positions;
  }

  /// Takes a step's batches to be as large as the last few before it.
  std::vector<TailStart> strides(std::span<const TailQuery> queries, Call& call) override {
    constexpr std::int64_t sampled_entries = 8;
    constexpr std::int64_t large_batch = 1000;
    std::vector<StepBack> steps;
    for (const TailQuery& query : queries) {
      const Place before = topic_.place_of(query.before);
      const Place floor = topic_.place_of(*query.not_before);
      const bool is_short = before.ledger == floor.ledger &&
                            before.entry - floor.entry <= query.messages / large_batch;
      steps.push_back({query.partition, is_short ? floor : before, sampled_entries, floor});
    }
    std::vector<PartitionRange> samples;
    for (const Stepped& start : explorer_.step_back(steps, call)) {
      const StepBack& step = steps[samples.size()];
      samples.push_back({step.partition, start.place, step.before});
    }
    std::vector<std::int64_t> entries(steps.size());
    std::vector<std::int64_t> messages(steps.size());
    const auto count = [&](std::size_t i, const Entry& entry) {
      ++entries[i];
      messages[i] += entry.messages();
    };
    explorer_.read(samples, count, call);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const std::int64_t batch = entries[i] > 0 ? messages[i] / entries[i] : 1;
      steps[i].entries =
          std::max<std::int64_t>(queries[i].messages / std::max<std::int64_t>(batch, 1), 1);
    }
    return stepped_back(steps, call);
  }

  RangeStart assign(const Range& range) override {
    Partition& partition = partitions_.at(range.partition);
    const auto* from = std::get_if<Position>(&range.from);
    const auto* to = std::get_if<Position>(&range.to);
    partition.from = start_of(range);
    partition.to = to != nullptr ? topic_.place_of(*to) : partition.span.end;
    if (std::holds_alternative<Never>(range.to)) partition.to = after_all;
    partition.joiner.clear();
    feeds_.add(partition.id, {.topic = topic_.partition(partition.id),
                              .from = partition.from,
                              .to = partition.to,
                              .from_earliest = from == nullptr});
    return {.position = to_position(partition.from)};
  }

  void drop(PartitionId id) override {
    feeds_.remove(id);
    failures_.erase(id);
  }

  std::vector<Delivery> poll(Call& call) override {
    // What came before a bad entry has been delivered by now, and may have been enough.
    if (!failures_.empty()) std::rethrow_exception(failures_.begin()->second);
    std::vector<Delivery> deliveries;
    for (const Arrival& arrival : feeds_.poll(follows_, call)) {
      deliveries.push_back(deliver(arrival, call));
    }
    return deliveries;
  }

 private:
  struct Partition {
    PartitionId id = 0;
    Span span;
    BatchBuilder batch;
    Unpacker unpacker;
    ChunkJoiner joiner;
    /// The assigned range.
    Place from;
    Place to;
    std::int64_t entries_seen = 0;
    std::int64_t messages_seen = 0;

    [[nodiscard]] bool is_empty() const { return span.first >= span.end; }

    /// Batches vary a thousandfold, so an estimate is trusted only a little past what was seen.
    [[nodiscard]] std::int64_t entries_for(std::int64_t messages) const {
      const std::int64_t batch_size =
          std::max<std::int64_t>((messages_seen + span.last_batch_size) / (entries_seen + 1), 1);
      return std::min((messages + batch_size - 1) / batch_size, 8 * (entries_seen + 1));
    }
  };

  static std::string extent(const Span& span) {
    return fmt("it runs from offset {} to its end at {}", span.first.text(), span.end.text());
  }

  std::vector<TailStart> stepped_back(std::span<const StepBack> steps, Call& call) {
    std::vector<TailStart> starts;
    for (const auto& [place, is_earliest] : explorer_.step_back(steps, call)) {
      const Place first = partitions_.at(steps[starts.size()].partition).span.first;
      starts.push_back(
          {.position = to_position(place), .is_earliest = is_earliest || place == first});
    }
    return starts;
  }

  [[nodiscard]] Place start_of(const Range& range) const {
    const auto* from = std::get_if<Position>(&range.from);
    return std::max(from != nullptr ? topic_.place_of(*from) : Place{},
                    partitions_.at(range.partition).span.first);
  }

  bool holds(PartitionId id, Place place, Call& call) {
    const Span& span = partitions_.at(id).span;
    if (place < span.first || place > span.end) return false;
    bool found = false;
    const std::array range{PartitionRange{id, place, std::min(place.next_entry(), span.end)}};
    explorer_.read(
        range, [&](std::size_t, const Entry& entry) { found = place.index < entry.messages(); },
        call);
    return found;
  }

  /// Each producer stamps its own messages, so times overlap a little where several write at once,
  /// and a binary search may land too late. This moves back until some entries in a row are older.
  void include_stragglers(std::span<const TimeQuery> queries, std::vector<Place>& places,
                          Call& call) {
    constexpr std::int64_t messages_back = 256;
    constexpr std::int64_t fewest_entries = 4;
    std::vector<std::size_t> unsettled(queries.size());
    std::iota(unsettled.begin(), unsettled.end(), 0);
    while (!unsettled.empty()) {
      std::vector<StepBack> steps;
      for (const std::size_t i : unsettled) {
        const Partition& partition = partitions_.at(queries[i].partition);
        places[i] = std::min(places[i], partition.span.end);
        steps.push_back({.partition = partition.id,
                         .before = places[i],
                         .entries = std::max(partition.entries_for(messages_back), fewest_entries),
                         .floor = partition.span.first});
      }
      std::vector<PartitionRange> ranges;
      for (const Stepped& start : explorer_.step_back(steps, call)) {
        const StepBack& step = steps[ranges.size()];
        ranges.push_back({step.partition, start.place, step.before});
      }
      const std::vector<std::size_t> looked_at = std::exchange(unsettled, {});
      const auto move_back = [&](std::size_t range, const Entry& entry) {
        const std::size_t i = looked_at[range];
        if (TimePoint(Duration(entry.publish_time)) < queries[i].time || entry.place >= places[i])
          return;
        places[i] = entry.place;
        unsettled.push_back(i);
      };
      explorer_.read(ranges, move_back, call);
    }
  }

  Delivery deliver(const Arrival& arrival, Call& call) {
    Partition& partition = partitions_.at(arrival.key);
    Delivery delivery{
        .partition = partition.id, .next = to_position(arrival.next), .done = arrival.done};
    for (const Entry& entry : arrival.entries) {
      try {
        unpack(entry, partition, call);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::broker) throw;
        failures_.emplace(partition.id, std::current_exception());
        delivery.next = to_position(std::max(entry.place, partition.from));
        delivery.done = false;
        break;
      }
    }
    delivery.batch = partition.batch.take();
    // A thousand finished partitions must not each keep a block.
    if (delivery.done) partition.batch.release_block();
    return delivery;
  }

  void unpack(const Entry& entry, Partition& partition, Call& call) {
    ++partition.entries_seen;
    partition.messages_seen += entry.messages();
    if (!entry.is_chunk()) {
      entry.verify(partition.id);
      partition.unpacker.unpack(entry, partition.from, partition.to, partition.batch);
    } else if (const auto payload = partition.joiner.add(entry, explorer_, call)) {
      Entry whole = entry;
      whole.payload = *payload;
      partition.unpacker.unpack(whole, partition.from, partition.to, partition.batch);
    }
  }

  SessionPool::Lease session_;
  Topic topic_;
  std::vector<PartitionId> ids_;
  bool follows_;
  std::string identity_;
  Explorer explorer_;
  Feeds feeds_;
  std::map<PartitionId, Partition> partitions_;
  std::map<PartitionId, std::exception_ptr> failures_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(SessionPool::Lease session, Admin& admin,
                                    const ReaderOptions& options, Call& call) {
  return std::make_unique<PulsarReader>(std::move(session), admin, options, call);
}

}  // namespace streammill::pulsar
