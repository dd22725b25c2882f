#include "land/stage.h"

#include <algorithm>
#include <utility>

namespace streammill::land {

Stage::Stage(Rollover rollover, Bookmark start)
    : rollover_(rollover), open_{.end = std::move(start)} {}

void Stage::add(std::span<const Delivery> deliveries, const Follower& follower, TimePoint now) {
  // The time spent committing counts, but at least half of a batch's time is left for fetching.
  const TimePoint since = std::clamp(last_cut_.value_or(now), now - rollover_.age / 2, now);
  last_cut_.reset();
  const std::size_t batches = cut_.size();
  for (const Delivery& delivery : deliveries) add(delivery, follower, now);
  open_.end = follower.bookmark();
  if (!open_.held.messages.empty()) {
    if (!opened_) opened_ = since;
  } else if (cut_.size() > batches) {
    // Or what follows the last message would be a version of its own.
    cut_.back().end = open_.end;
  }
}

void Stage::add(const Delivery& delivery, const Follower& follower, TimePoint now) {
  const auto most = static_cast<std::size_t>(rollover_.messages.value_or(INT64_MAX));
  bool shares_blocks = false;
  for (const Message& message : delivery.batch.messages) {
    if (!std::exchange(shares_blocks, true)) open_.held.share_blocks_of(delivery.batch);
    open_.held.messages.push_back(message);
    open_bytes_ += message.size() + sizeof message;
    if (open_bytes_ < rollover_.bytes && open_.held.messages.size() < most) continue;
    open_.end.positions[delivery.partition] = follower.position_after(message);
    cut(now);
    shares_blocks = false;
  }
  open_.end.positions[delivery.partition] = delivery.next;
}

void Stage::cut(TimePoint now) {
  cut_.push_back({.held = std::exchange(open_.held, {}), .end = open_.end});
  open_bytes_ = 0;
  opened_.reset();
  last_cut_ = now;
}

Batch* Stage::due(TimePoint now) {
  // A clock that was set back must not hold a batch for that long.
  if (cut_.empty() && opened_ && (now < *opened_ || now - *opened_ >= rollover_.age)) cut(now);
  return cut_.empty() ? nullptr : &cut_.front();
}

std::int64_t Stage::messages() const {
  std::int64_t total = std::ssize(open_.held.messages);
  for (const Batch& batch : cut_) total += std::ssize(batch.held.messages);
  return total;
}

std::optional<TimePoint> Stage::oldest() const {
  const std::span<const Message> first = (cut_.empty() ? open_ : cut_.front()).messages();
  if (first.empty() || first.front().timestamp_ms == Message::no_timestamp) return std::nullopt;
  return TimePoint(Duration(first.front().timestamp_ms));
}

}  // namespace streammill::land
