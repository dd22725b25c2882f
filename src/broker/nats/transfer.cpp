#include "broker/nats/transfer.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "base/text.h"
#include "broker/nats/diagnosis.h"

namespace streammill::nats {
namespace {

using enum Pulls::State;

constexpr std::int64_t largest_batch = 16 * 1024;
/// A follower also learns this often that the server and the stream are still there.
constexpr Duration follower_wait = std::chrono::seconds(2);
constexpr Duration retry_pause{100};
/// A consumer that stays behind the stream's leader for this many pulls is replaced.
constexpr int pulls_to_catch_up = 10;

}  // namespace

Transfer::Transfer(Session& session, const StoredTopic& topic, Bounds bounds, const Budget& budget)
    : session_(&session),
      topic_(&topic),
      bounds_(bounds),
      feed_(session.pool(), topic),
      known_end_(topic.stream.end),
      settled_(bounds.from),
      next_(bounds.from),
      batch_(budget) {}

std::optional<Delivery> Transfer::poll(bool patient, Call& call) {
  if (loss_) throw Error(*loss_);
  const Duration began = call.elapsed();
  while (next_ < bounds_.to) {
    call.check();
    const bool due = !patient && call.elapsed() - began >= Call::wait_slice;
    if (next_ > settled_ && (due || feed_.state() != under_way)) break;
    if (due) return std::nullopt;
    if (call.expired()) throw timeout_error(session_->pool().address(), call);
    step(call);
  }
  // The server works on the next batch while this one is checked and decoded.
  if (next_ < bounds_.to && feed_.state() == filled) pull();
  return settle(call);
}

void Transfer::step(Call& call) {
  switch (feed_.state()) {
    case under_way:
      feed_.receive([this](const Pulls::Pulled& pulled) { take(pulled); });
      return;
    case broken:
      reopen(call);
      break;
    case dry:
      skip_holes(call);
      break;
    case filled:
      break;
  }
  if (next_ < bounds_.to && feed_.state() != broken) pull();
}

void Transfer::reopen(Call& call) {
  if (unverified_) {
    // The last consumer gave nothing. That is no fault if there was nothing to give.
    skip_holes(call);
    if (next_ >= bounds_.to) return;
    pause(retry_pause, call);
  }
  feed_.open(next_, call);
  unverified_ = true;
}

void Transfer::pull() {
  feed_.request(std::min(batch_size_, bounds_.to - next_),
                bounds_.to == never ? std::optional(follower_wait) : std::nullopt);
  batch_size_ = std::min(batch_size_ * 4, largest_batch);
}

void Transfer::take(const Pulls::Pulled& pulled) {
  const auto& [message, stamp] = pulled;
  if (stamp.stream_sequence < next_) return;
  skip_to(stamp.stream_sequence);
  if (next_ >= bounds_.to) return;
  parse_headers(message.header_block, headers_);
  batch_.append({.offset = next_,
                 .timestamp_ms = stamp.time_ns / 1'000'000,
                 .key = message.subject,
                 .value = message.body,
                 .headers = headers_});
  pending_ = stamp.pending;
  ++batched_;
  ++next_;
}

void Transfer::skip_to(std::int64_t sequence) {
  sequence = std::min(sequence, bounds_.to);
  if (sequence <= next_) return;
  jumps_.push_back({.index = batched_, .from = std::exchange(next_, sequence), .to = sequence});
}

/// A consumer may be on a replica that lags, so only the leader can say that nothing is left.
void Transfer::skip_holes(Call& call) {
  const std::int64_t end = known_end_;
  oldest_now(call);
  if (next_ >= end) {
    fruitless_ = 0;
    return;
  }
  const std::optional<StoredMessage> found = first_from(*session_, *topic_, next_, call);
  skip_to(found ? found->sequence : end);
  if (next_ == settled_) check_progress(call);
}

void Transfer::check_progress(Call& call) {
  if (++fruitless_ * retry_pause >= transfer_patience.all_down) {
    throw Error(ErrorCode::broker,
                fmt("the server holds offset {} of {}, but does not deliver it. Try again, and "
                    "see the broker's log if it persists.",
                    next_, in_quotes(topic_->name)));
  }
  pause(retry_pause, call);
  if (fruitless_ % pulls_to_catch_up == 0) feed_.close();
}

/// Throws if it is no longer the stream that the range was in.
std::int64_t Transfer::oldest_now(Call& call) {
  const std::optional<Stream> now = find_stream(*session_, topic_->stream.name, call);
  const std::string name = in_quotes(topic_->stream.name);
  if (!now) {
    throw Error(ErrorCode::topic_not_found,
                fmt("stream {} was deleted while it was being read. List the topics with topics() "
                    "or `streammill topics`.",
                    name));
  }
  if (now->identity() != topic_->stream.identity()) {
    throw Error(
        ErrorCode::offset_out_of_range,
        fmt("stream {} was deleted and made again while it was being read. Read again.", name));
  }
  if (now->end < std::max(known_end_, bounds_.to == never ? next_ : bounds_.to)) {
    throw Error(ErrorCode::offset_out_of_range,
                fmt("stream {} lost its messages from offset {} on while it was being read, "
                    "probably in a crash. Read again.",
                    name, now->end));
  }
  known_end_ = now->end;
  return now->first;
}

Delivery Transfer::settle(Call& call) {
  // Before the batch is taken, so that a failure here loses nothing.
  const std::int64_t oldest = unverified_ || !jumps_.empty() ? oldest_now(call) : 0;
  MessageBatch batch = batch_.take();
  std::vector<Message>& messages = batch.messages;
  // Holes elsewhere are deleted or unselected messages. These may be retention's work.
  std::erase_if(jumps_, [&](const Jump& jump) {
    return jump.from >= oldest && jump.to <= bounds_.unbroken_from;
  });
  std::size_t dropped = 0;
  if (bounds_.from_oldest && oldest < bounds_.to) {
    const auto later = std::ranges::lower_bound(jumps_, oldest, {}, &Jump::from);
    if (later != jumps_.begin()) dropped = std::prev(later)->index;
    messages.erase(messages.begin(), messages.begin() + static_cast<std::ptrdiff_t>(dropped));
    jumps_.erase(jumps_.begin(), later);
  }
  if (!jumps_.empty()) {
    messages.resize(jumps_.front().index - dropped);
    next_ = jumps_.front().from;
    loss_.emplace(ErrorCode::offset_out_of_range,
                  fmt("offset {} of {}[0] was removed while it was being read, probably by "
                      "retention. Read again, from a later offset or time if it recurs.",
                      next_, topic_->name));
  }
  bounds_.from_oldest = bounds_.from_oldest && messages.empty();
  settled_ = next_;
  batched_ = 0;
  fruitless_ = 0;
  unverified_ = false;
  jumps_.clear();
  return {.batch = std::move(batch),
          .next = to_position(next_),
          .done = next_ >= bounds_.to,
          .times_rise = true,
          .behind = std::clamp<std::int64_t>(bounds_.to - next_, 0, pending_)};
}

}  // namespace streammill::nats
