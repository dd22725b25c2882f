#include "land/stage.h"

#include <algorithm>
#include <set>
#include <utility>

namespace streammill::land {
namespace {

void prepend(const Batch& first, Batch& batch) {
  for (Batch::Half& half : batch.halves) half.place += first.messages().size();
  batch.halves.insert(batch.halves.begin(), first.halves.begin(), first.halves.end());
  std::vector<Message>& messages = batch.held.messages;
  messages.insert(messages.begin(), first.messages().begin(), first.messages().end());
  batch.held.share_blocks_of(first.held);
}

}  // namespace

Stage::Stage(Rollover rollover, Bookmark start, HalfTest is_half)
    : rollover_(rollover), is_half_(is_half), open_{.end = std::move(start)} {}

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
  const Message* previous = nullptr;
  for (const Message& message : delivery.batch.messages) {
    if (!std::exchange(shares_blocks, true)) open_.held.share_blocks_of(delivery.batch);
    if (is_half_ != nullptr && is_half_(message)) {
      Batch::Half half{.place = open_.held.messages.size(), .staged = now};
      if (previous != nullptr) {
        half.before = follower.position_after(*previous);
      } else if (open_.end.positions.contains(delivery.partition)) {
        half.before = open_.end.positions.at(delivery.partition);
      }
      open_.halves.push_back(std::move(half));
    }
    previous = &message;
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
  cut_.push_back(std::exchange(open_, {.end = open_.end}));
  open_bytes_ = 0;
  opened_.reset();
  last_cut_ = now;
}

Batch* Stage::due(TimePoint now) {
  // A clock that was set back must not hold a batch for that long.
  if (cut_.empty() && opened_ && (now < *opened_ || now - *opened_ >= rollover_.age)) cut(now);
  return cut_.empty() ? nullptr : &cut_.front();
}

bool Stage::put_off(std::span<const MessageNumber> places, std::size_t most_bytes) {
  Batch& batch = cut_.front();
  Batch kept{.end = batch.end};
  Batch later;
  std::set<PartitionId> waiting;
  auto half = batch.halves.begin();
  for (std::size_t place = 0; place < batch.messages().size(); ++place) {
    const Message& message = batch.messages()[place];
    const bool is_half = half != batch.halves.end() && half->place == place;
    if (is_half && std::ranges::count(places, place) > 0) {
      waiting.insert(message.partition);
      kept.end.positions.erase(message.partition);
      if (half->before) kept.end.positions[message.partition] = *half->before;
    }
    Batch& own = waiting.contains(message.partition) ? later : kept;
    if (is_half) own.halves.emplace_back(*half++).place = own.messages().size();
    own.held.messages.push_back(message);
  }
  if (later.held.bytes() > most_bytes) return false;

  // A copy, or each batch would keep the blocks of all before it.
  later.held = BatchBuilder(Bytes::unlimited().budget()).copy(later.held);
  kept.held.share_blocks_of(batch.held);
  batch = std::move(kept);
  // The open batch starts to age only at the next poll, so there always is one.
  prepend(later, cut_.size() > 1 ? cut_[1] : open_);
  return true;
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
