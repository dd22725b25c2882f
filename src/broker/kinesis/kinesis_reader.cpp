#include "broker/kinesis/kinesis_reader.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "broker/division.h"
#include "broker/kinesis/errands.h"
#include "broker/kinesis/searches.h"
#include "broker/kinesis/shard_cursor.h"
#include "broker/lookups.h"

namespace streammill::kinesis {
namespace {

using Kind = Place::Kind;
using State = Continuity::State;

class KinesisReader final : public Reader, public Surveyor {
 public:
  KinesisReader(Api& api, const ReaderOptions& options, Call& call)
      : api_(&api), budget_(options.budget), follows_(options.follow) {
    // The shards first: a split after this leaves a parent that seems open, which is harmless.
    for (Shard& shard : api.shards(options.topic, call)) {
      ids_.push_back(shard.id);
      shards_.emplace(shard.id, std::move(shard));
    }
    stream_ = api.stream(options.topic, call);
    ids_ = choose_partitions(std::move(ids_), options);
    std::vector<Place> ends(ids_.size());
    const auto find_end = [&](std::size_t i, Call& its_call) {
      const auto given = options.ends.find(ids_[i]);
      ends[i] = given != options.ends.end() ? place_of(given->second) : in(ids_[i]).end(its_call);
    };
    Errands::run_all(ids_.size(), find_end, call);
    for (std::size_t i = 0; i < ids_.size(); ++i) ends_[ids_[i]] = ends[i];
  }

  [[nodiscard]] const std::vector<PartitionId>& partitions() const override { return ids_; }

  [[nodiscard]] std::vector<PartitionId> parents_of(PartitionId partition) const override {
    const auto found = shards_.find(partition);
    return found == shards_.end() ? std::vector<PartitionId>() : found->second.parents;
  }

  [[nodiscard]] std::string topic_identity() const override { return stream_.identity(); }

  std::string present_identity(Call& call) override {
    return api_->stream(stream_.name, call).identity();
  }

  Position position_of(PartitionId partition, std::string_view offset, Call& call) override {
    const std::optional<Place> wanted = Place::parse(offset);
    if (!wanted) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} is not an offset. Give a sequence number as _sm_offset shows it, or "
                      "'earliest'.",
                      in_quotes(offset)));
    }
    if (const auto found = find(partition, *wanted, call)) return found->position();
    throw Error(ErrorCode::offset_out_of_range,
                fmt("{} of {} has no record {}. It may have expired, or be another shard's. "
                    "Choose one that _sm_offset shows, or 'earliest'.",
                    naming.partition_name(partition), in_quotes(stream_.name), in_quotes(offset)));
  }

  [[nodiscard]] Position end_of(PartitionId partition) const override {
    return ends_.at(partition).position();
  }

  Continuity continuity(PartitionId partition, const Position& position, Call& call) override {
    const Place place = place_of(position);
    constexpr Duration least_retention = std::chrono::hours(24);
    const bool at_record = place.kind == Kind::record;
    const Duration retention =
        at_record ? least_retention
                  : std::min<Duration>(std::chrono::hours(place.row), stream_.retention);
    const TimePoint time = std::max(place.time, stream_.created);
    if (place.kind == Kind::finished || time >= stream_.server_now() - retention) return {};
    // While this record is there, so are all after it.
    if (at_record && find(partition, {Kind::record, place.sequence}, call)) return {};
    known_gaps_.insert(partition);
    return {
        .state = at_record && place.row == 0 ? State::lost : State::unknown,
        .detail = fmt("{}: retention has removed whatever arrived soon after", format_time(time))};
  }

  [[nodiscard]] Continuity continuity_of_removed(PartitionId /*partition*/,
                                                 const Position& position) const override {
    if (place_of(position).kind == Kind::finished) return {};
    return {.state = State::unknown,
            .detail = "a shard that expired before it had been read to its end"};
  }

  [[nodiscard]] Position position_after(const Message& message) const override {
    Place place = Place::parse(message.id()).value();
    place.row = place.sequence.size() == message.id().size() ? Place::past_rows : place.row + 1;
    place.time = TimePoint(Duration(message.timestamp_ms));
    return place.position();
  }

  std::vector<std::optional<Position>> locate(std::span<const TimeQuery> queries,
                                              Call& call) override {
    std::vector<std::optional<Position>> positions(queries.size());
    const auto search = [&](std::size_t i, Call& its_call) {
      const auto [id, time] = queries[i];
      const Place from = time > stream_.created - clock_slack ? Place::at(time) : Place();
      if (const auto first = in(id).first(from, ends_.at(id), its_call)) {
        positions[i] = first->position();
      }
    };
    Errands::run_all(queries.size(), search, call);
    return positions;
  }

  std::vector<TailStart> tails(std::span<const TailQuery> queries, Call& call) override {
    std::vector<TailStart> starts(queries.size());
    const auto search = [&](std::size_t i, Call& its_call) {
      const TailQuery& query = queries[i];
      const Place floor = query.not_before ? place_of(*query.not_before) : Place();
      const Place start =
          in(query.partition).tail(query.messages, place_of(query.before), floor, its_call);
      starts[i] = {.position = std::max(start.position(), floor.position()),
                   .is_earliest = start.kind == Kind::horizon};
    };
    Errands::run_all(queries.size(), search, call);
    return starts;
  }

  std::vector<std::optional<Position>> first_positions(std::span<const Range> ranges,
                                                       Call& call) override {
    std::vector<std::optional<Position>> positions(ranges.size());
    const auto search = [&](std::size_t i, Call& its_call) {
      const auto* from = std::get_if<Position>(&ranges[i].from);
      const auto first = in(ranges[i].partition)
                             .first(from != nullptr ? place_of(*from) : Place(),
                                    place_of(range_end(*this, ranges[i])), its_call);
      if (first) positions[i] = first->position();
    };
    Errands::run_all(ranges.size(), search, call);
    return positions;
  }

  /// A shard takes a record a millisecond at most, so a brief range is not worth searching.
  std::vector<TailStart> strides(std::span<const TailQuery> queries, Call& call) override {
    const auto is_long = [this](const TailQuery& query) {
      const Place end = place_of(query.before);
      const TimePoint last = end.kind == Kind::finished ? stream_.seen : end.time;
      return last - place_of(*query.not_before).time >= Duration(query.messages);
    };
    std::vector<TailQuery> asked;
    std::ranges::copy_if(queries, std::back_inserter(asked), is_long);
    const std::vector<TailStart> found = tails(asked, call);
    auto next = found.begin();
    std::vector<TailStart> steps;
    for (const TailQuery& query : queries) {
      steps.push_back(is_long(query) ? *next++ : TailStart{.position = *query.not_before});
    }
    return steps;
  }

  RangeStart assign(const Range& range) override {
    const auto* from = std::get_if<Position>(&range.from);
    const Place start = from != nullptr
                            ? place_of(*from)
                            : stream_.lasting(Kind::horizon, stream_.seen - stream_.retention);
    std::optional<Place> to;
    if (const auto* given = std::get_if<Position>(&range.to)) to = place_of(*given);
    if (std::holds_alternative<End>(range.to)) to = ends_.at(range.partition);
    const auto [added, ignored] = assigned_.emplace(
        range.partition,
        Assigned{.cursor{*api_, stream_, shards_.at(range.partition), start, to}, .batch{budget_}});
    if (known_gaps_.erase(range.partition) == 0) added->second.cursor.guard();
    return {.position = start.position()};
  }

  void drop(PartitionId partition) override {
    fetches_.cancel(static_cast<std::size_t>(partition));
    assigned_.erase(partition);
  }

  std::vector<Delivery> poll(Call& call) override {
    std::vector<Delivery> deliveries;
    do {
      // What arrived before a failure has been delivered by now.
      if (failure_) std::rethrow_exception(failure_);
      start_fetches();
      for (const Errands::Outcome& outcome : fetches_.collect(call)) {
        if (outcome.failure) {
          failure_ = outcome.failure;
        } else {
          take(static_cast<PartitionId>(outcome.id), deliveries);
        }
      }
    } while (deliveries.empty() && !follows_);
    if (!failure_) start_fetches();
    return deliveries;
  }

 private:
  struct Assigned {
    ShardCursor cursor;
    BatchBuilder batch;
    /// Pages start small, as most reads want few rows of each shard.
    int page_records = 1000;
    /// Of the range's first row, once fetched. Unlike the horizon, it can be checked later.
    std::optional<Position> first;
    bool begun = false;
  };

  [[nodiscard]] ShardSearch in(PartitionId id) const { return {api_, &stream_, &shards_.at(id)}; }

  /// That very row with its time, if the shard has it.
  std::optional<Place> find(PartitionId partition, const Place& wanted, Call& call) const {
    try {
      auto found = in(partition).first(wanted, ends_.at(partition), call);
      if (found && found->offset() == wanted.offset()) return found;
    } catch (const AwsError& error) {
      if (error.type() != "InvalidArgumentException" && error.type() != "ValidationException")
        throw;
    }
    return std::nullopt;
  }

  [[nodiscard]] Place place_of(const Position& position) const {
    if (const std::optional<Place> place = Place::from(position)) return *place;
    throw foreign_position(stream_.name);
  }

  /// Shards take turns, when there are more of them than can be asked at once.
  void start_fetches() {
    const auto now = std::chrono::steady_clock::now();
    auto at = assigned_.upper_bound(last_started_);
    for (std::size_t left = assigned_.size(); left > 0 && !fetches_.full(); --left, ++at) {
      if (at == assigned_.end()) at = assigned_.begin();
      const auto errand = static_cast<std::size_t>(at->first);
      if (fetches_.has(errand) || at->second.cursor.due() > now) continue;
      last_started_ = at->first;
      fetches_.start(errand, [at](Call& call) { fetch(at->first, at->second, call); });
    }
  }

  static void fetch(PartitionId id, Assigned& assigned, Call& call) {
    std::string aggregated_id;
    const auto append = [&](const Row& row) {
      if (!std::exchange(assigned.begun, true)) assigned.first = row.place().position();
      if (row.aggregated) aggregated_id = fmt("{}:{}", row.sequence, row.index);
      assigned.batch.append({.partition = id,
                             .timestamp_ms = row.arrived.time_since_epoch().count(),
                             .key = row.key,
                             .value = row.data,
                             .id = row.aggregated ? aggregated_id : row.sequence});
    };
    assigned.cursor.fetch(std::exchange(assigned.page_records, ShardCursor::largest_page), append,
                          call);
  }

  void take(PartitionId id, std::vector<Delivery>& deliveries) {
    Assigned& assigned = assigned_.at(id);
    if (assigned.begun) assigned.cursor.guard();
    if (auto first = std::exchange(assigned.first, std::nullopt)) {
      deliveries.push_back({.partition = id, .next = std::move(*first)});
    }
    Delivery delivery{.partition = id,
                      .batch = assigned.batch.take(),
                      .next = assigned.cursor.next().position(),
                      .done = assigned.cursor.done(),
                      .times_rise = true};
    if (delivery.done) assigned_.erase(id);
    deliveries.push_back(std::move(delivery));
  }

  Api* api_;
  Budget budget_;
  bool follows_;
  Stream stream_;
  std::map<PartitionId, Shard> shards_;
  std::vector<PartitionId> ids_;
  std::map<PartitionId, Place> ends_;
  std::map<PartitionId, Assigned> assigned_;
  /// The user has been told of these, so reading may begin past what has gone.
  std::set<PartitionId> known_gaps_;
  PartitionId last_started_ = -1;
  std::exception_ptr failure_;
  /// Last, so that its threads end before what they use.
  Errands fetches_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(Api& api, const ReaderOptions& options, Call& call) {
  return std::make_unique<KinesisReader>(api, options, call);
}

}  // namespace streammill::kinesis
