#include "land/pipeline.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/position_order.h"
#include "land/debezium/key_changes.h"
#include "land/spellings.h"

namespace streammill::land {
namespace {

/// Between the chores of a pipeline that has nothing to land, and after one of them has failed.
constexpr Duration idle_interval = std::chrono::minutes(1);
constexpr int maintenance_steps = 2;
/// How long half of a key change waits for the other, once all is fetched and until then.
constexpr Duration half_patience = std::chrono::seconds(5);
constexpr Duration half_patience_behind = std::chrono::minutes(1);
constexpr std::size_t most_waiting_bytes = 64 * mebibyte;

/// Sets a flag for as long as it lives.
class Raised {
 public:
  explicit Raised(bool& flag) : flag_(&flag) { flag = true; }
  Raised(const Raised&) = delete;
  Raised& operator=(const Raised&) = delete;
  Raised(Raised&&) = delete;
  Raised& operator=(Raised&&) = delete;
  ~Raised() { *flag_ = false; }

 private:
  bool* flag_;
};

}  // namespace

Pipeline::Pipeline(Broker& broker, const lake::Lake& lake, const lake::Lake& real,
                   const PipelineSpec& spec, Meter& meter)
    : broker_(&broker),
      spec_(&spec),
      meter_(&meter),
      clock_(lake.clock),
      outputs_(lake, real, spec, meter),
      finish_(spec.until_end || spec.rebuilds ? Finish(End{}) : Finish(Never{})) {}

bool Pipeline::step(Call& call) {
  call.check();
  if (!feed_) {
    if (meter_->must_finish()) return false;
    begin(call);
  } else if (const Batch* batch = stage_->due(clock_->now())) {
    commit(*batch, call);
  } else if (meter_->must_finish() || is_broken_ || feed_->follower().ended()) {
    return drain(call);
  } else {
    fetch(call);
  }
  return true;
}

void Pipeline::begin(Call& call) {
  const Raised fetching(is_fetching_);
  const Outputs::Plan plan = outputs_.plan(call);
  if (!group_) {
    retention_ = broker_->retention(spec_->topic, call);
    group_.emplace(*broker_, *spec_, retention_);
  }
  const lake::Metadata* table = outputs_.first_table();
  Feed feed(*broker_, *spec_,
            {.checkpoint = plan.from,
             .finish = plan.to ? Finish(*plan.to) : finish_,
             .retention = retention_,
             .held = table != nullptr ? group_->held(*table, call) : Positions(),
             .now = clock_->now()},
            call);
  const Follower& follower = feed.follower();
  if (table != nullptr) require_same_spelling(*table, follower.bookmark());
  if (!plan.to) {
    finish_ = follower.finish();
    group_->reached(follower.bookmark().positions);
    meter_->warn(group_->move(clock_->now(), false, call));
  }
  meter_->warn(follower.warning());
  for (const std::string& gap : feed.skipped()) meter_->warn(gap);
  meter_->status().gaps += std::ssize(feed.skipped());

  outputs_.begin_at(follower.bookmark());
  catching_up_to_ = plan.to;
  is_broken_ = false;
  last_landed_ = plan.from.empty() ? clock_->now() : plan.from.time;
  last_refreshed_ = clock_->now();
  stage_.emplace(spec_->rollover, follower.bookmark(),
                 spec_->cdc == Cdc::debezium ? debezium::is_half : nullptr);
  feed_.emplace(std::move(feed));
  // The start is kept at once, or a restart would reckon "since" from a later time.
  if (plan.from.empty() && spec_->since && !spec_->until_end) stage_->cut(clock_->now());
}

void Pipeline::fetch(Call& call) {
  std::optional<std::vector<Delivery>> deliveries;
  try {
    const Raised fetching(is_fetching_);
    deliveries = feed_->poll(call);
  } catch (const Error&) {
    // Tombstones may go during a long outage, which only a new feed checks.
    is_broken_ = retention_.tombstones && clock_->now() - last_landed_ > *retention_.tombstones;
    throw;
  }
  if (!deliveries) {
    is_broken_ = true;
    return;
  }
  const std::int64_t before = stage_->messages();
  stage_->add(*deliveries, feed_->follower(), clock_->now());
  const std::int64_t staged = stage_->messages();
  meter_->count_fetched(staged - before);
  show_lag();
  if (staged > 0) return;
  cut_if_stale();
  meter_->warn(group_->move(clock_->now(), false, call));
  maintain(1, call);
}

/// Positions move without messages, and a keyed table must show that it has not been away.
void Pipeline::cut_if_stale() {
  const Duration idle = clock_->now() - last_landed_;
  if (idle < std::max(idle_interval, spec_->rollover.age) && !feed_->follower().ended()) return;
  const bool must_show_presence =
      spec_->is_keyed() && retention_.tombstones && idle > *retention_.tombstones / 4;
  if (must_show_presence || !outputs_.are_at(stage_->end())) stage_->cut(clock_->now());
}

bool Pipeline::drain(Call& call) {
  const bool ended = !is_broken_ && feed_->follower().ended();
  Bookmark end = stage_->end();
  if (ended && catching_up_to_ && end.may_be_in(catching_up_to_->identity)) {
    // Partitions that are gone must not keep these tables behind for ever.
    advance(end.positions, catching_up_to_->positions);
  }
  if (ended && stage_->messages() == 0) cut_if_stale();
  if (stage_->due(clock_->now()) == nullptr && (stage_->messages() > 0 || !outputs_.are_at(end))) {
    stage_->cut(clock_->now());
  }
  if (Batch* batch = stage_->due(clock_->now())) {
    batch->end = std::move(end);
    commit(*batch, call);
    if (!feed_) return true;
  }
  if (!meter_->must_finish() && (is_broken_ || catching_up_to_)) {
    restart();
    return true;
  }
  is_complete_ = ended && !catching_up_to_;
  finish(call);
  return false;
}

/// Puts off what must wait for the other half of a key change. Returns whether any message is left.
bool Pipeline::keep_key_changes_whole(const Batch& batch, Call& call) {
  const Follower& follower = feed_->follower();
  const TimePoint now = clock_->now();
  const auto pair = [&](Duration patience) {
    std::vector<debezium::Half> halves;
    halves.reserve(batch.halves.size());
    for (const Batch::Half& half : batch.halves) {
      halves.push_back({.message = static_cast<MessageNumber>(half.place),
                        .is_overdue = abs(now - half.staged) >= patience});
    }
    return debezium::pair_halves(*spec_, batch.messages(), halves, call);
  };
  const bool is_last = follower.ended() && stage_->messages() == std::ssize(batch.messages());
  const bool is_level = stage_->has_cut_one() && follower.behind().value_or(0) == 0;
  const Duration patience = is_level ? half_patience : half_patience_behind;

  debezium::Pairing pairing = pair(is_last ? Duration::zero() : patience);
  if (!pairing.waiting.empty() && !stage_->put_off(pairing.waiting, most_waiting_bytes))
    pairing = pair(Duration::zero());
  if (!pairing.unsure.empty()) {
    meter_->warn(
        fmt("The key change at partition {}, offset {} came without the delete of its old key, so "
            "the large values that it left out may be out of date. Have Debezium snapshot the "
            "row, or set the source table to REPLICA IDENTITY FULL.",
            spec_->decode.naming.partition_name(pairing.unsure.front().partition),
            pairing.unsure.front().offset_text()),
        "half of a key change");
  }
  return !batch.messages().empty();
}

void Pipeline::commit(const Batch& batch, Call& call) {
  if (!batch.messages().empty() && feed_->has_left(batch.end)) {
    // It may hold the new topic's messages under the old one's name, which would land twice.
    meter_->warn(fmt("{} was deleted and made again, so the last {} fetched did not land.",
                     in_quotes(spec_->topic), counted(stage_->messages(), "message")));
    restart();
    return;
  }
  if (!batch.halves.empty() && !keep_key_changes_whole(batch, call)) {
    stage_->pop();
    return;
  }
  // Nothing is reported while a function runs, which may be for long.
  if (spec_->function) meter_->report(true);
  try {
    outputs_.land(batch, call);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::commit_conflict) {
      if (outputs_.is_uneven()) restart();
      throw;
    }
    meter_->warn(
        fmt("A batch was dropped, and is read again from the table's checkpoint: {}", error.what()),
        "fenced");
    restart();
    return;
  }
  stage_->pop();
  last_landed_ = last_refreshed_ = clock_->now();
  show_lag();
  if (!catching_up_to_) group_->reached(outputs_.reached().bookmark.positions);
  if (meter_->must_finish()) return;
  meter_->warn(group_->move(clock_->now(), false, call));
  maintain(maintenance_steps, call);
}

void Pipeline::maintain(int steps, Call& call) {
  const TimePoint now = clock_->now();
  if (maintenance_failed_ && abs(now - *maintenance_failed_) < idle_interval) return;
  try {
    if (abs(now - last_refreshed_) >= idle_interval) {
      last_refreshed_ = now;
      outputs_.refresh(call);
    }
    // A second step is taken only while it does not hold up the next batch.
    while (steps-- > 0 && outputs_.maintain(call) &&
           clock_->now() - now < spec_->rollover.age / 4) {
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    maintenance_failed_ = now;
    meter_->warn(fmt("Maintenance is put off: {}", error.what()), "maintenance");
  }
}

void Pipeline::finish(Call& call) {
  meter_->warn(group_->move(clock_->now(), true, call));
  restart();
  if (!is_complete_) return;
  try {
    outputs_.finish_maintenance(call);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    meter_->warn(fmt("Everything landed, but maintenance is put off: {}", error.what()));
  }
}

void Pipeline::restart() {
  stage_.reset();
  feed_.reset();
}

void Pipeline::show_lag() {
  Status& status = meter_->status();
  const TimePoint now = clock_->now();
  status.lag = std::max(now - stage_->oldest().value_or(now), Duration::zero());
  status.lag_messages = feed_->follower().behind();
  if (status.lag_messages) *status.lag_messages += stage_->messages();
}

}  // namespace streammill::land
