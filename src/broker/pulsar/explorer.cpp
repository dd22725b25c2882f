#include "broker/pulsar/explorer.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/text.h"

namespace streammill::pulsar {

Explorer::Explorer(Session& session, const Topic& topic)
    : session_(&session), topic_(&topic), action_("read topic " + in_quotes(topic.name)) {}

std::vector<Reply> Explorer::cursors_at(std::span<const PlaceIn> places, bool may_create,
                                        Call& call) {
  std::vector<Reply> cursors;
  session_->retrying(lookup_patience, call, [&] {
    std::vector<SubscribeOptions> options;
    for (const auto& [partition, place] : places) {
      options.push_back(passing_subscription(topic_->partition(partition), place));
      options.back().may_create_topic = may_create;
    }
    cursors = last_ids(*session_, subscribe(*session_, options, action_, call), action_, call);
  });
  return cursors;
}

std::vector<Span> Explorer::spans(std::span<const PartitionId> partitions, Call& call) {
  std::vector<PlaceIn> starts;
  for (const PartitionId partition : partitions) starts.push_back({partition, before_all});
  std::vector<Span> spans;
  // A topic that was made automatically may have partitions that nobody has opened yet.
  for (const Reply& cursor : cursors_at(starts, topic_->is_partitioned(), call)) {
    spans.push_back({.first = cursor.mark,
                     .end = std::max(cursor.entry.value_or(before_all).next_entry(), cursor.mark),
                     .last_batch_size = cursor.batch_size});
  }
  return spans;
}

std::vector<Place> Explorer::previous_ends(std::span<const PlaceIn> places, Call& call) {
  std::vector<Place> ends;
  for (const Reply& cursor : cursors_at(places, false, call)) ends.push_back(cursor.mark);
  return ends;
}

std::vector<Stepped> Explorer::step_back(std::span<const StepBack> steps, Call& call) {
  std::vector<Stepped> reached;
  std::vector<std::int64_t> left;
  for (const StepBack& step : steps) {
    reached.push_back({.place = step.before.entry_start()});
    left.push_back(step.entries - (step.before.index > 0 ? 1 : 0));
  }
  while (true) {
    std::vector<std::size_t> crossing;
    std::vector<PlaceIn> ledger_starts;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      Place& place = reached[i].place;
      const std::int64_t taken = std::min(left[i], place.entry);
      place.entry -= taken;
      left[i] = place <= steps[i].floor ? 0 : left[i] - taken;
      place = std::max(place, steps[i].floor);
      if (left[i] == 0) continue;
      crossing.push_back(i);
      ledger_starts.push_back({steps[i].partition, place});
    }
    if (crossing.empty()) return reached;
    const std::vector<Place> ends = previous_ends(ledger_starts, call);
    for (std::size_t j = 0; j < crossing.size(); ++j) {
      Stepped& stepped = reached[crossing[j]];
      stepped.is_earliest = ends[j] >= stepped.place || ends[j].begins_ledger();
      if (stepped.is_earliest) {
        left[crossing[j]] = 0;
      } else {
        stepped.place = ends[j];
      }
    }
  }
}

std::vector<Place> Explorer::seek(std::span<const TimeQuery> queries, Call& call) {
  // The names stay the same from try to try. A seek leaves its cursor for the next consumer of
  // that name, and only when that one closes is it gone.
  std::vector<SubscribeOptions> options;
  for (const TimeQuery& query : queries) {
    options.push_back(passing_subscription(topic_->partition(query.partition), before_all));
  }
  std::vector<Place> places;
  bool has_sought = false;
  const auto attempt = [&] {
    const Handles seekers = subscribe(*session_, options, action_, call);
    std::vector<Request> seeks;
    for (const auto& each : seekers) {
      seeks.push_back(each->request(commands::seek(each->id(), queries[seeks.size()].time)));
    }
    has_sought = true;
    session_->demand(seeks, action_, call);
    const Handles moved = subscribe(*session_, options, action_, call);
    for (const Reply& cursor : last_ids(*session_, moved, action_, call)) {
      places.push_back(cursor.mark);
    }
  };
  try {
    session_->retrying(lookup_patience, call, attempt);
  } catch (...) {
    if (has_sought) remove_cursors(options);
    throw;
  }
  return places;
}

/// Under a call of its own, as the caller's may be over.
void Explorer::remove_cursors(std::span<const SubscribeOptions> options) noexcept {
  constexpr Duration patience{900};
  try {
    Call brief({.timeout = patience});
    session_->retrying({.silent = lookup_patience.silent, .all_down = patience}, brief, [&] {
      Subscribed taken = try_subscribe(*session_, options, action_, brief);
      close(*session_, taken.consumers, brief);
      for (Reply& reply : taken.replies) {
        // The broker is still busy with the seek, or with the consumer that was given up.
        if (reply.refusal) reply.refusal = Refusal::service_not_ready;
        session_->accept(reply, action_);
      }
    });
  } catch (const std::exception&) {
    // The broker drops them when it next unloads the topic.
    return;
  }
}

void Explorer::read(std::span<const PartitionRange> ranges,
                    const std::function<void(std::size_t, const Entry&)>& visit, Call& call) {
  Feeds feeds(*session_, topic_->name);
  int key = 0;
  for (const auto& [partition, from, to] : ranges) {
    feeds.add(
        key++,
        {.topic = topic_->partition(partition), .from = from, .to = to, .from_earliest = true});
  }
  while (!feeds.empty()) {
    for (const Arrival& arrival : feeds.poll(false, call)) {
      for (const Entry& entry : arrival.entries)
        visit(static_cast<std::size_t>(arrival.key), entry);
    }
  }
}

}  // namespace streammill::pulsar
