#include "watch/stream.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "codec/typed/router.h"
#include "watch/discretion.h"
#include "watch/newest.h"

namespace streammill::watch {
namespace {

/// The longest that a message waits for others to be decoded with.
constexpr Duration flush_interval{100};
constexpr Duration retry_interval{500};
/// A poll that takes this long has left a hole, even if it ends well.
constexpr Duration longest_poll = std::chrono::seconds(5);
/// A follower asks a quiet broker this often whether it is there.
constexpr Duration liveness_interval = std::chrono::seconds(5);
constexpr Duration learning_timeout = std::chrono::seconds(5);

constexpr std::string_view stalled = "The broker did not answer in time, so messages came late.";

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return printable(error.what());
  }
}

}  // namespace

Stream::Stream(Cluster cluster, std::string topic, const TopicSettings& settings,
               std::shared_ptr<Clock> clock, bool has_thread)
    : cluster_(std::move(cluster)),
      topic_(std::move(topic)),
      options_(decode_options(cluster_, settings)),
      clock_(std::move(clock)),
      has_thread_(has_thread),
      row_budget_(settings.row_budget),
      byte_budget_(settings.byte_budget),
      columns_(options_, settings.columns),
      learns_columns_(settings.columns.empty()),
      schema_(columns_.schema()),
      knows_columns_(columns_.are_known()) {
  if (has_thread) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Stream::resume() {
  const std::scoped_lock lock(mutex_);
  wanted_ = true;
  ++order_;
  ++epoch_;
  changed_.notify_all();
}

void Stream::pause(const std::string& reason) {
  const TimePoint now = clock_->now();
  const std::scoped_lock lock(mutex_);
  const bool was_consuming = started_at_ && !holes_.is_open();
  holes_.open(Hole::Kind::pause, was_consuming ? polled_at_ : now, reason);
  wanted_ = false;
  answered_order_ = ++order_;
  ++epoch_;
  changed_.notify_all();
}

void Stream::end() {
  pause("It was stopped.");
  thread_.request_stop();
}

void Stream::set_budget(const TopicSettings& settings) {
  settings.validate();
  row_budget_ = settings.row_budget;
  byte_budget_ = settings.byte_budget;
}

void Stream::await(std::optional<Duration> most, Call& call) {
  const Duration began = call.elapsed();
  while (true) {
    {
      std::unique_lock lock(mutex_);
      const Duration slice = has_thread_ ? Call::wait_slice : Duration::zero();
      if (changed_.wait_for(lock, slice, [this] { return answered_order_ == order_; })) return;
    }
    if (!has_thread_) turn(call);
    call.check();
    if (most && call.elapsed() - began >= *most) return;
    if (call.expired()) {
      throw Error(ErrorCode::timeout,
                  fmt("the end of {} was not found in time. Check that its broker is up.",
                      in_quotes(topic_)));
    }
  }
}

std::exception_ptr Stream::failure_to_start() const {
  const std::scoped_lock lock(mutex_);
  return started_at_ ? nullptr : failure_;
}

bool Stream::has_started() const {
  const std::scoped_lock lock(mutex_);
  return started_at_.has_value();
}

void Stream::run(const std::stop_token& stop) {
  stop_ = stop;
  Call call({.stop = stop});
  while (!stop.stop_requested()) {
    if (turn(call)) continue;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, retry_interval, [this] { return answered_order_ != order_; });
  }
  intake_.reset();
  follower_.reset();
}

bool Stream::turn(Call& call) {
  std::unique_lock lock(mutex_);
  const std::uint64_t order = order_;
  const bool wanted = wanted_;
  lock.unlock();
  try {
    if (order != followed_order_) disconnect(call);
    if (!wanted) return false;
    if (follower_) {
      consume(call);
    } else {
      connect(order, call);
    }
    return true;
  } catch (const std::exception&) {
    fail(order, discreet_exception(cluster_, topic_));
    return false;
  }
}

// Always at the end. What came meanwhile would be stamped as if it had come now.
void Stream::connect(std::uint64_t order, Call& call) {
  follower_.emplace(*cluster_.broker,
                    ReaderOptions{.topic = topic_, .budget = Bytes::unlimited().budget()},
                    std::nullopt, call);
  followed_order_ = order;
  if (std::exchange(learns_columns_, false)) learn_columns();
  const TimePoint now = clock_->now();
  intake_.emplace(topic_, options_, columns_, now.time_since_epoch().count(),
                  [this](const auto& batches, const Tally& tally) { keep(batches, tally); });

  const std::scoped_lock lock(mutex_);
  if (order != order_) return;
  if (!started_at_) started_at_ = now;
  connected_at_ = heard_at_ = polled_at_ = now;
  meter_ = {};
  holes_.close(now);
  lag_ = follower_->behind();
  warning_ = without_suggestions(follower_->warning());
  answered_order_ = order;
  ++epoch_;
  changed_.notify_all();
}

void Stream::learn_columns() {
  Call call({.timeout = learning_timeout, .stop = stop_});
  try {
    const MessageBatch newest = Newest::stored(*cluster_.broker, topic_, std::nullopt, call).batch;
    const PageSchemas schemas = look_up_schemas(topic_, newest.messages, options_, call);
    for (const auto& batch : Decoded::of(topic_, newest.messages, options_, schemas).batches) {
      columns_.meet(*batch);
    }
  } catch (const Error&) {
    return;  // The first messages to come will show them.
  }
  const std::scoped_lock lock(window_mutex_);
  schema_ = columns_.schema();
  knows_columns_ = columns_.are_known();
}

TimePoint Stream::last_known_good(TimePoint asked) const {
  return std::max(heard_at_, asked - liveness_interval);
}

void Stream::consume(Call& call) {
  const TimePoint asked = clock_->now();
  std::unique_lock lock(mutex_);
  polling_since_ = asked;
  lock.unlock();
  const std::vector<Delivery> deliveries = follower_->poll(call);
  const TimePoint now = clock_->now();
  std::int64_t count = 0;
  for (const Delivery& delivery : deliveries) count += std::ssize(delivery.batch.messages);

  lock.lock();
  polling_since_.reset();
  // It was paused meanwhile, so these belong to the hole.
  if (order_ != followed_order_) return;
  const auto note = [&](Hole::Kind kind, std::string reason) {
    holes_.open(kind, last_known_good(asked), std::move(reason));
    holes_.close(now);
  };
  if (now - asked >= longest_poll) note(Hole::Kind::outage, std::string(stalled));
  for (Gap& gap : follower_->take_gaps()) note(Hole::Kind::lost, std::move(gap.description));
  polled_at_ = now;
  if (count > 0) heard_at_ = now;
  lag_ = follower_->behind();
  meter_.add(count, now);
  const double rate = static_cast<double>(meter_.recent(now)) / seconds_of(rate_period);
  lock.unlock();

  const double weight = weight_at(rate, row_budget_);
  if (!undecoded_since_) undecoded_since_ = now;
  for (const Delivery& delivery : deliveries) {
    intake_->add(delivery.batch, now, weight, budget(), call);
  }
  if (!has_thread_ || count == 0 || std::chrono::abs(now - *undecoded_since_) >= flush_interval) {
    intake_->flush(call);
    undecoded_since_.reset();
  }
}

void Stream::keep(const arrow::RecordBatchVector& batches, const Tally& tally) {
  const std::scoped_lock lock(window_mutex_);
  schema_ = columns_.schema();
  knows_columns_ = columns_.are_known();
  window_.append(batches, tally, budget());
  window_.evict(budget(), tally.last);
}

void Stream::disconnect(Call& call) {
  follower_.reset();
  if (intake_) intake_->flush(call);
  undecoded_since_.reset();
  intake_.reset();
}

void Stream::fail(std::uint64_t order, const std::exception_ptr& failure) {
  const TimePoint now = clock_->now();
  {
    const std::scoped_lock lock(mutex_);
    const TimePoint asked = std::exchange(polling_since_, std::nullopt).value_or(now);
    if (order == order_ && wanted_) {
      const bool was_consuming = started_at_ && !holes_.is_open();
      // Whatever was still to be decoded is lost with the failure.
      const TimePoint from = std::min(last_known_good(asked), undecoded_since_.value_or(now));
      holes_.open(Hole::Kind::outage, was_consuming ? from : now,
                  "It could not be consumed: " + message_of(failure));
      failure_ = failure;
      if (was_consuming || answered_order_ != order) ++epoch_;
      answered_order_ = order;
      changed_.notify_all();
    }
  }
  undecoded_since_.reset();
  intake_.reset();
  follower_.reset();
}

void Stream::describe(Status& status, sql::SandboxTable* table) {
  const std::scoped_lock lock(window_mutex_);
  const TimePoint now = clock_->now();
  window_.evict(budget(), now);
  if (table != nullptr) {
    *table = {.name = topic_, .input = {.schema = schema_}, .segments = window_.segments(budget())};
  }
  window_.describe(status);
  status.awaits_columns = !knows_columns_;
  status.row_budget = row_budget_;
  status.byte_budget = byte_budget_;
  describe_consumer(status, window_.dropped_until(), now);
}

void Stream::describe_consumer(Status& status, std::optional<TimePoint> dropped_until,
                               TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (started_at_) {
    status.from =
        std::max({*started_at_, dropped_until.value_or(*started_at_), now - longest_window});
    status.to = std::max(now, *status.from);
  }
  status.gaps = holes_.since(status.from.value_or(now));
  status.warning = warning_;
  if (!started_at_ || holes_.is_open()) return;
  if (polling_since_ && now - *polling_since_ >= longest_poll) {
    status.gaps.push_back({.kind = Hole::Kind::outage,
                           .from = last_known_good(*polling_since_),
                           .reason = "The broker is not answering."});
    return;
  }
  status.consuming = true;
  status.lag = lag_;
  status.rate = static_cast<double>(meter_.recent(now)) /
                seconds_of(std::clamp(now - connected_at_, tick, rate_period));
}

std::shared_ptr<arrow::Schema> Stream::schema() const {
  const std::scoped_lock lock(window_mutex_);
  return schema_;
}

}  // namespace streammill::watch
