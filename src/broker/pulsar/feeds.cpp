#include "broker/pulsar/feeds.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"

namespace streammill::pulsar {
namespace {

/// What the broker may have on its way, for all ranges together.
constexpr std::int64_t fetch_ahead_bytes = 32 * mebibyte;
/// The broker reads an entry for each permit, up to this many at once, however large its batch.
constexpr std::int64_t entries_a_read = 100;
constexpr std::int64_t first_permits = 16;

}  // namespace

Feeds::Feeds(Session& session, std::string_view topic)
    : session_(&session), action_("read topic " + in_quotes(topic)) {}

void Feeds::add(int key, EntryRange range) {
  feeds_.insert_or_assign(key, Feed{.range = std::move(range)});
}

bool Feeds::Feed::is_at_unchecked_jump() const {
  if (consumer->inbox().empty()) return false;
  return consumer->inbox().front().entry > std::max(range.from, checked);
}

std::vector<Arrival> Feeds::poll(bool briefly, Call& call) {
  std::vector<Arrival> arrivals;
  session_->retrying(transfer_patience, call, [&] {
    Duration since = call.elapsed();
    for (bool idle = false;;) {
      open_consumers(call);
      check_cursors(idle, call);
      arrivals = collect();
      if (!arrivals.empty() || (idle && briefly)) return;
      session_->check(call.elapsed(), call);
      if (const Duration waited = call.elapsed() - since; waited >= transfer_patience.silent) {
        throw Error(ErrorCode::broker,
                    fmt("cannot {}: the broker answers, but has delivered nothing for {}. See its "
                        "log, and the topic's dispatch rate.",
                        action_, format_duration(waited)));
      }
      idle = !session_->exchange();
      if (!idle) since = call.elapsed();
    }
  });
  return arrivals;
}

void Feeds::open_consumers(Call& call) {
  std::vector<Feed*> opening;
  std::vector<SubscribeOptions> options;
  for (auto& [key, feed] : feeds_) {
    if (feed.done() || (feed.consumer && !feed.consumer->lost())) continue;
    // While a consumer was lost, anything may have been written.
    feed = {.range = std::move(feed.range),
            .doubted = feed.doubted,
            .advanced = feed.advanced,
            .caught_up = feed.caught_up && !feed.consumer};
    opening.push_back(&feed);
    options.push_back(passing_subscription(feed.range.topic, feed.range.from));
  }
  if (opening.empty()) return;
  Handles consumers = subscribe(*session_, options, action_, call);
  for (std::size_t i = 0; i < opening.size(); ++i) {
    opening[i]->consumer = std::move(consumers[i]);
    opening[i]->last_heard = Clock::now();
  }
}

/// The broker skips a removed ledger without a word, and never delivers markers or aborted
/// messages. But either moves the subscription's cursor, so that is asked for at each jump,
/// and when nothing comes. The answer also tells a quiet partition from a dead broker.
void Feeds::check_cursors(bool idle, Call& call) {
  const Clock::time_point now = Clock::now();
  std::vector<Feed*> checked;
  std::vector<Request> requests;
  for (auto& [key, feed] : feeds_) {
    if (feed.done()) continue;
    Handle& consumer = *feed.consumer;
    const Duration interval = idle && !feed.caught_up ? Duration(250) : Duration(5000);
    const bool quiet = consumer.inbox().empty() && now - feed.last_heard >= interval;
    if (!quiet && !feed.is_at_unchecked_jump()) continue;
    // A cursor passes markers only once everything before them is acknowledged.
    if (quiet && std::exchange(feed.unacknowledged, false) && feed.range.from.entry > 0) {
      consumer.connection().send(commands::acknowledge(consumer.id(), feed.range.from));
    }
    checked.push_back(&feed);
    requests.push_back(consumer.request(commands::last_id(consumer.id())));
  }
  if (checked.empty()) return;
  // Only what was there before the question is vouched for by its answer.
  std::vector<std::optional<Place>> newest;
  newest.reserve(checked.size());
  for (const Feed* feed : checked) {
    newest.push_back(feed->is_at_unchecked_jump() ? feed->consumer->inbox().back().entry
                                                  : std::nullopt);
  }
  const std::vector<Reply> cursors = session_->demand(requests, action_, call);
  for (std::size_t i = 0; i < checked.size(); ++i) heed(*checked[i], cursors[i], newest[i], call);
  open_consumers(call);
}

/// `newest` is the last entry that had come before the question, if a jump prompted that.
void Feeds::heed(Feed& feed, const Reply& cursor, std::optional<Place> newest, Call& call) {
  feed.last_heard = Clock::now();
  if (newest) {
    const Place first = *feed.consumer->inbox().front().entry;
    if (!follow_cursor(feed, std::min(cursor.mark, first), call)) return;
    // One answer does for every jump that the cursor is still behind, as among transactions.
    feed.checked = cursor.mark <= first ? *newest : first;
  } else if (feed.consumer->inbox().empty() && follow_cursor(feed, cursor.mark, call)) {
    feed.caught_up = cursor.entry < feed.range.from.entry_start();
  }
}

/// A time to live or an operator also moves a cursor, over messages that are still stored. So a
/// jump counts only as far as a second subscription repeats it. Returns false, having dropped the
/// consumer, if that remains to be seen.
bool Feeds::follow_cursor(Feed& feed, Place cursor, Call& call) {
  jump(feed, std::min(cursor, feed.doubted), call);
  if (feed.done() || cursor <= feed.range.from) return true;
  const bool passes_nothing =
      cursor.begins_ledger() && mark_at(feed, cursor, call) <= feed.range.from;
  if (passes_nothing) {
    jump(feed, cursor, call);
  } else {
    feed.doubted = cursor;
    feed.consumer.reset();
  }
  return passes_nothing;
}

/// Just after the last entry before `start`, or else where the oldest ledger begins.
Place Feeds::mark_at(const Feed& feed, Place start, Call& call) {
  const std::array options{passing_subscription(feed.range.topic, start)};
  const Handles probe = subscribe(*session_, options, action_, call);
  return last_ids(*session_, probe, action_, call).front().mark;
}

void Feeds::jump(Feed& feed, Place cursor, Call& call) {
  EntryRange& range = feed.range;
  if (cursor <= range.from) return;
  // The broker also moves a cursor from the very end of one ledger to the start of the next.
  if (!range.from_earliest && !(feed.caught_up && cursor.begins_ledger()) &&
      mark_at(feed, before_all, call) > range.from &&
      mark_at(feed, after_all, call) != range.from) {
    throw Error(ErrorCode::offset_out_of_range,
                fmt("offset {} of {} was removed while it was being read, probably by "
                    "retention. Read again, from a later offset or time if it recurs.",
                    range.from.text(), in_quotes(range.topic)));
  }
  range.from = std::min(cursor, range.to);
  feed.advanced = true;
}

std::vector<Arrival> Feeds::collect() {
  std::vector<Arrival> arrivals;
  for (auto& [key, feed] : feeds_) {
    Arrival arrival{.key = key};
    if (!feed.done()) take_entries(feed, arrival.entries);
    if (!feed.done()) grant_permits(feed);
    if (!std::exchange(feed.advanced, false) && !feed.done()) continue;
    arrival.next = feed.range.from;
    arrival.done = feed.done();
    arrivals.push_back(std::move(arrival));
  }
  std::erase_if(feeds_, [](const auto& each) { return each.second.done(); });
  session_->flush();
  return arrivals;
}

void Feeds::take_entries(Feed& feed, std::vector<Entry>& entries) {
  EntryRange& range = feed.range;
  std::deque<Reply>& inbox = feed.consumer->inbox();
  for (; !inbox.empty() && !feed.done() && !feed.is_at_unchecked_jump(); inbox.pop_front()) {
    Entry entry(*inbox.front().entry, std::move(inbox.front().payload));
    feed.permits -= entry.messages();
    feed.messages += entry.messages();
    feed.bytes += std::ssize(*entry.stored);
    if (entry.place < range.from.entry_start()) continue;
    range.from = std::min(entry.place.next_entry(), range.to);
    range.from_earliest = feed.caught_up = false;
    feed.doubted = before_all;
    feed.advanced = feed.unacknowledged = true;
    if (entry.place < range.to) entries.push_back(std::move(entry));
  }
  if (feed.advanced) feed.last_heard = Clock::now();
}

/// Starts small, so that a read of a few rows fetches little.
void Feeds::grant_permits(Feed& feed) const {
  const EntryRange& range = feed.range;
  std::int64_t wanted = first_permits;
  if (range.to.ledger == range.from.ledger && range.to.entry - range.from.entry <= entries_a_read) {
    wanted = std::max<std::int64_t>(range.to.entry - range.from.entry, 1);
  } else if (feed.messages > 0) {
    const std::int64_t share = fetch_ahead_bytes / std::max<std::int64_t>(std::ssize(feeds_), 2);
    const std::int64_t message_bytes = std::max<std::int64_t>(feed.bytes / feed.messages, 64);
    wanted = std::min(std::max(2 * feed.messages, first_permits), share / message_bytes + 1);
  }
  if (feed.permits > wanted / 2) return;
  feed.consumer->connection().send(commands::flow(feed.consumer->id(), wanted - feed.permits));
  feed.permits = wanted;
}

}  // namespace streammill::pulsar
