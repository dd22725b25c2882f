#include "watch/newest.h"

#include <algorithm>
#include <map>
#include <utility>

#include "broker/follower.h"

namespace streammill::watch {
namespace {

constexpr std::int64_t messages_wanted = 500;
/// From all partitions together, of which any one may hold the newest.
constexpr std::int64_t most_fetched = 8000;
constexpr std::size_t most_bytes = 64 * mebibyte;

void add(MessageBatch& all, const MessageBatch& more) {
  all.share_blocks_of(more);
  all.messages.insert(all.messages.end(), more.messages.begin(), more.messages.end());
}

void keep_last(MessageBatch& batch) {
  const auto surplus = std::ssize(batch.messages) - messages_wanted;
  if (surplus > 0) batch.messages.erase(batch.messages.begin(), batch.messages.begin() + surplus);
}

struct Tails {
  MessageBatch batch;
  /// Before this, some partition has messages that were not fetched.
  std::int64_t whole_from_ms = Message::no_timestamp;
};

Tails read_tails(Reader& reader, Call& call) {
  const std::vector<PartitionId>& ids = reader.partitions();
  const std::int64_t each = std::clamp<std::int64_t>(
      most_fetched / std::max<std::int64_t>(std::ssize(ids), 1), 10, messages_wanted);
  std::vector<TailQuery> queries;
  queries.reserve(ids.size());
  for (const PartitionId id : ids) {
    queries.push_back({.partition = id, .messages = each, .before = reader.end_of(id)});
  }
  const std::vector<TailStart> starts = reader.tails(queries, call);
  std::map<PartitionId, bool> has_earlier;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    reader.assign({.partition = ids[i], .from = starts[i].position, .to = End{}});
    has_earlier[ids[i]] = !starts[i].is_earliest;
  }
  Tails tails;
  std::size_t bytes = 0;
  for (std::size_t left = ids.size(); left > 0 && bytes < most_bytes;) {
    for (const Delivery& delivery : reader.poll(call)) {
      left -= delivery.done ? 1 : 0;
      if (delivery.batch.messages.empty()) continue;
      if (std::exchange(has_earlier[delivery.partition], false)) {
        tails.whole_from_ms =
            std::max(tails.whole_from_ms, delivery.batch.messages.front().timestamp_ms);
      }
      bytes += delivery.batch.bytes();
      add(tails.batch, delivery.batch);
    }
  }
  for (const PartitionId id : ids) reader.drop(id);
  return tails;
}

/// `messages` are in order of time.
std::optional<double> rate_by_timestamps(std::span<const Message> messages,
                                         std::int64_t whole_from_ms, TimePoint now) {
  const auto first = std::ranges::lower_bound(messages, std::max<std::int64_t>(whole_from_ms, 0),
                                              {}, &Message::timestamp_ms);
  const auto count = messages.end() - first;
  if (count < 2) return std::nullopt;
  Duration span(messages.back().timestamp_ms - first->timestamp_ms);
  // A short silence may be a clock that is off, but a long one is part of the rate.
  const Duration silence = now - TimePoint(Duration(messages.back().timestamp_ms));
  if (silence > std::max(span, rate_period)) span += silence;
  return static_cast<double>(count - 1) / seconds_of(std::max(span, Duration(1)));
}

/// The rate as sampling will measure it, where the broker counts and the topic is old enough.
std::optional<double> rate_by_index(Reader& reader, TimePoint now, Call& call) {
  const auto count_from = [&](const Range& range) {
    const std::optional<std::int64_t> count = reader.assign(range).expected_messages;
    reader.drop(range.partition);
    return count;
  };
  std::vector<TimeQuery> queries;
  std::int64_t all = 0;
  for (const PartitionId id : reader.partitions()) {
    const std::optional<std::int64_t> held = count_from({.partition = id});
    if (!held) return std::nullopt;
    all += *held;
    queries.push_back({.partition = id, .time = now - rate_period});
  }
  const std::vector<std::optional<Position>> found = reader.locate(queries, call);
  std::int64_t recent = 0;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const PartitionId id = queries[i].partition;
    if (found[i]) recent += count_from({.partition = id, .from = *found[i]}).value_or(0);
  }
  if (recent == all || recent < messages_wanted) return std::nullopt;
  return static_cast<double>(recent) / seconds_of(rate_period);
}

}  // namespace

Newest Newest::stored(Broker& broker, const std::string& topic, std::optional<TimePoint> now,
                      Call& call) {
  const std::unique_ptr<Reader> reader =
      broker.open_reader({.topic = topic, .budget = Bytes::unlimited().budget()}, call);
  Tails tails = read_tails(*reader, call);
  std::ranges::stable_sort(tails.batch.messages, {}, &Message::timestamp_ms);
  keep_last(tails.batch);
  if (!now) return {.batch = std::move(tails.batch)};
  std::optional<double> rate = rate_by_timestamps(tails.batch.messages, tails.whole_from_ms, *now);
  // A few hundred messages of a fast topic may all be from one burst.
  if (rate && *rate * seconds_of(rate_period) > messages_wanted) {
    rate = rate_by_index(*reader, *now, call).value_or(*rate);
  }
  // Old timestamps may be those of a replay, or of a producer that is behind.
  if (rate && *now - TimePoint(Duration(tails.batch.messages.back().timestamp_ms)) > rate_period) {
    rate = std::max(rate, arriving(broker, topic, tick, call).rate);
  }
  return {.batch = std::move(tails.batch), .rate = rate};
}

Newest Newest::arriving(Broker& broker, const std::string& topic, Duration time, Call& call) {
  Follower follower(broker, {.topic = topic, .budget = Bytes::unlimited().budget()}, std::nullopt,
                    call);
  MessageBatch batch;
  std::size_t count = 0;
  const Duration began = call.elapsed();
  while (call.elapsed() - began < time) {
    for (const Delivery& delivery : follower.poll(call)) {
      count += delivery.batch.messages.size();
      if (std::ssize(batch.messages) < messages_wanted) add(batch, delivery.batch);
    }
  }
  keep_last(batch);
  return {.batch = std::move(batch),
          .rate = static_cast<double>(count) / seconds_of(call.elapsed() - began)};
}

}  // namespace streammill::watch
