#include "broker/pulsar/subscription.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/lookups.h"

namespace streammill::pulsar {
namespace {

std::vector<PartitionId> ids_of(const Places& places) {
  std::vector<PartitionId> ids;
  for (const auto& [id, place] : places) ids.push_back(id);
  return ids;
}

/// The name is taken by a subscription of the other kind, durable or not.
bool is_name_clash(const Reply& reply) {
  return reply.refusal == Refusal::not_allowed &&
         reply.text.find("subscription with the same name") != std::string::npos;
}

}  // namespace

Subscription::Subscription(Session& session, Admin& admin, Topic topic, std::string name,
                           Call& call)
    : session_(&session),
      admin_(&admin),
      topic_(std::move(topic)),
      name_(std::move(name)),
      call_(&call),
      action_(fmt("use group {} in topic {}", in_quotes(name_), in_quotes(topic_.name))) {
  // The broker stumbles over it half way, and keeps the remains.
  if (name_.find('%') == std::string::npos) return;
  throw Error(
      ErrorCode::invalid_argument,
      fmt("group_id {} has a %, which Pulsar cannot look up. Choose another.", in_quotes(name_)));
}

Places Subscription::places() {
  Places places;
  session_->retrying(lookup_patience, *call_, [&] { places = current_places(); });
  return places;
}

void Subscription::move_to(const Places& wanted) {
  session_->retrying(lookup_patience, *call_, [&] { move(wanted); });
}

/// Joining a durable subscription would create it. Asking for a passing one of its name does not,
/// and is refused exactly if it exists.
std::vector<PartitionId> Subscription::with_cursors(const std::vector<PartitionId>& partitions) {
  std::vector<SubscribeOptions> options;
  options.reserve(partitions.size());
  for (const PartitionId id : partitions) {
    options.push_back({.topic = topic_.partition(id),
                       .name = name_,
                       .from = after_all,
                       .may_create_topic = topic_.is_partitioned()});
  }
  const Subscribed probes = try_subscribe(*session_, options, action_, *call_);
  close(*session_, probes.consumers, *call_);
  std::vector<PartitionId> found;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    if (is_name_clash(probes.replies[i])) {
      found.push_back(partitions[i]);
    } else {
      refuse_if_busy(probes.replies[i]);
    }
  }
  return found;
}

Handles Subscription::join(const std::vector<PartitionId>& partitions) {
  std::vector<SubscribeOptions> options;
  options.reserve(partitions.size());
  for (const PartitionId id : partitions) {
    options.push_back({.topic = topic_.partition(id), .name = name_, .durable = true});
  }
  Subscribed joined = try_subscribe(*session_, options, action_, *call_);
  for (Reply& reply : joined.replies) {
    // The broker takes a moment to forget the passing one of with_cursors().
    if (is_name_clash(reply)) reply.refusal = Refusal::service_not_ready;
    refuse_if_busy(reply);
  }
  return std::move(joined.consumers);
}

void Subscription::refuse_if_busy(const Reply& reply) const {
  if (reply.refusal == Refusal::consumer_busy) throw live_members(name_);
  session_->accept(reply, action_);
}

/// Only a delivery tells how much of a batch is acknowledged. Markers on the way move the cursor.
std::vector<Subscription::Cursor> Subscription::inspect(const Handles& consumers) {
  for (const auto& each : consumers) each->connection().send(commands::flow(each->id(), 1));
  const Duration since = call_->elapsed();
  while (true) {
    std::vector<Cursor> cursors;
    for (const Reply& state : last_ids(*session_, consumers, action_, *call_)) {
      std::deque<Reply>& inbox = consumers[cursors.size()]->inbox();
      if (inbox.empty() && state.entry >= state.mark) break;
      Cursor& cursor = cursors.emplace_back(Cursor{.mark = state.mark});
      if (inbox.empty()) continue;
      const Entry entry(*inbox.front().entry, inbox.front().payload);
      cursor.pending = {{entry.place.ledger, entry.place.entry, inbox.front().acknowledged},
                        entry.messages()};
    }
    if (cursors.size() == consumers.size()) return cursors;
    session_->check(since, *call_);
    session_->exchange();
  }
}

/// Acknowledges each batch's first message in a passing subscription, and sees if that is kept.
std::vector<Subscription::Batch> Subscription::batches_at(const Places& places) {
  std::vector<SubscribeOptions> options;
  for (const auto& [id, place] : places) {
    options.push_back(passing_subscription(topic_.partition(id), place));
  }
  const Handles probes = subscribe(*session_, options, action_, *call_);
  std::vector<Request> trials;
  for (const auto& probe : probes) {
    const Place at = options[trials.size()].from;
    trials.push_back(
        probe->request(commands::acknowledge(probe->id(), {at.ledger, at.entry, 1}, 2)));
  }
  session_->demand(trials, action_, *call_);
  std::vector<Batch> batches;
  for (const auto& [mark, pending] : inspect(probes)) {
    const Place at = options[batches.size()].from.entry_start();
    const bool is_there = pending && pending->place.entry_start() == at;
    batches.push_back(is_there ? Batch{pending->messages, pending->place.index > 0} : Batch{});
  }
  return batches;
}

Places Subscription::current_places() {
  const std::vector<PartitionId> ids = with_cursors(topic_.ids());
  const Handles consumers = join(ids);
  const std::vector<Cursor> cursors = inspect(consumers);
  close(*session_, consumers, *call_);
  // A mark may name a ledger that is gone, or move to the next one by itself. This spelling stays.
  std::vector<PlaceIn> marks;
  marks.reserve(ids.size());
  for (const Cursor& cursor : cursors) marks.push_back({ids[marks.size()], cursor.mark});
  const std::vector<Place> steady = Explorer(*session_, topic_).previous_ends(marks, *call_);

  Places places;
  Places batches;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::optional<Pending>& pending = cursors[i].pending;
    places[ids[i]] = pending && pending->place.index > 0 ? pending->place : steady[i];
    if (pending && pending->place.index == 0 && pending->messages > 1) {
      batches[ids[i]] = pending->place;
    }
  }
  if (!session_->access().admin_url.empty()) apply_notes(batches, places);
  return places;
}

/// A broker forgets what was acknowledged inside a batch when the topic moves, if it ever knew.
/// It keeps a cursor's notes, but shows them only through the admin API.
void Subscription::apply_notes(const Places& batches, Places& places) {
  try {
    for (const auto& [id, batch] : batches) {
      for (const SubscriptionStats& each : stats_of(id)) {
        if (each.name == name_ && each.noted && each.noted->entry_start() == batch) {
          places[id] = *each.noted;
        }
      }
    }
  } catch (const Error& error) {
    if (!is_lack_of_rights(error)) throw;
  }
}

std::vector<SubscriptionStats> Subscription::stats_of(PartitionId partition) {
  return admin_->subscriptions(session_->access(), topic_.partition(partition), *call_);
}

/// Before anything moves, since a note that could not be read would repeat rows for ever.
void Subscription::require_notes(PartitionId partition) {
  if (session_->access().admin_url.empty()) {
    throw Error(ErrorCode::invalid_config,
                fmt("group {} would stop inside a batch, which this broker cannot record by "
                    "itself, so nothing was committed. Add admin_url to the profile, turn on the "
                    "broker's acknowledgmentAtBatchIndexLevelEnabled, or read without a limit.",
                    in_quotes(name_)));
  }
  stats_of(partition);
}

void Subscription::move(Places wanted) {
  const Places current = current_places();
  std::erase_if(wanted, [&](const auto& each) {
    return current.contains(each.first) && current.at(each.first) == each.second;
  });
  Places inside = wanted;
  std::erase_if(inside, [](const auto& each) { return each.second.index == 0; });
  std::map<PartitionId, std::int64_t> batch_sizes;
  const std::vector<PartitionId> divided = ids_of(inside);
  const std::vector<Batch> batches = batches_at(inside);
  for (std::size_t i = 0; i < divided.size(); ++i) {
    const PartitionId id = divided[i];
    if (wanted[id].index >= batches[i].messages) {
      wanted[id] = wanted[id].next_entry();
      inside.erase(id);
    } else {
      if (!batches[i].is_divisible) require_notes(id);
      batch_sizes[id] = batches[i].messages;
    }
  }
  advance_or_seek(wanted, current);
  divide(inside, batch_sizes);

  std::erase_if(wanted, [&](const auto& each) { return current.contains(each.first); });
  // A new one can inherit the dying cursor of with_cursors(), and so not last.
  if (with_cursors(ids_of(wanted)).size() < wanted.size()) refuse_as_not_kept();
}

/// A seek clears what other consumers acknowledged further on, so it only creates a cursor or
/// takes one back. Going forwards into a batch is left to divide().
void Subscription::advance_or_seek(const Places& wanted, const Places& current) {
  Places sought;
  std::vector<PlaceIn> between_entries;
  for (const auto& [id, place] : wanted) {
    if (!current.contains(id) || (place.index > 0 && place < current.at(id))) {
      sought[id] = place;
    } else if (place.index == 0) {
      between_entries.push_back({id, place});
    }
  }
  // Spelled as `current` is.
  const std::vector<Place> ends =
      Explorer(*session_, topic_).previous_ends(between_entries, *call_);
  Places ahead;
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const auto& [id, place] = between_entries[i];
    if (ends[i] < current.at(id)) sought[id] = place;
    if (ends[i] > current.at(id) && !ends[i].begins_ledger()) ahead[id] = ends[i];
  }
  seek(sought);
  acknowledge(ahead);
}

void Subscription::acknowledge(const Places& places) {
  const Handles consumers = join(ids_of(places));
  std::vector<Request> acknowledgements;
  for (const auto& [id, place] : places) {
    const Handle& consumer = *consumers[acknowledgements.size()];
    acknowledgements.push_back(consumer.request(commands::acknowledge(consumer.id(), place)));
  }
  session_->demand(acknowledgements, action_, *call_);
  close(*session_, consumers, *call_);
}

void Subscription::seek(const Places& places) {
  const Handles consumers = join(ids_of(places));
  std::vector<Request> seeks;
  for (const auto& [id, place] : places) {
    const Handle& consumer = *consumers[seeks.size()];
    seeks.push_back(consumer.request(commands::seek(consumer.id(), place.entry_start())));
  }
  session_->demand(seeks, action_, *call_);
  close(*session_, consumers, *call_);
}

void Subscription::divide(const Places& places,
                          const std::map<PartitionId, std::int64_t>& batch_sizes) {
  const Handles consumers = join(ids_of(places));
  std::vector<Request> acknowledgements;
  auto next = consumers.begin();
  for (const auto& [id, place] : places) {
    const Handle& consumer = **next++;
    std::vector sent{commands::acknowledge(consumer.id(), place, batch_sizes.at(id))};
    // To the broker, that one names the previous ledger, and a cursor that has left it drops notes.
    if (place.entry == 0) sent.push_back(commands::acknowledge(consumer.id(), place.entry_start()));
    for (Command& command : sent) {
      commands::add_note(command, ledger_note, place.ledger);
      commands::add_note(command, entry_note, place.entry);
      commands::add_note(command, index_note, place.index);
      acknowledgements.push_back(consumer.request(std::move(command)));
    }
  }
  session_->demand(acknowledgements, action_, *call_);
  close(*session_, consumers, *call_);
  if (!session_->access().admin_url.empty()) await_notes(places);
}

/// An acknowledgement is answered at once, but its notes wait if the cursor needs a new ledger.
void Subscription::await_notes(const Places& places) {
  const Duration since = call_->elapsed();
  try {
    for (const PartitionId id : ids_of(places)) {
      const Place place = places.at(id);
      const auto has_arrived = [&](const SubscriptionStats& each) {
        return each.name == name_ && (each.noted == place || each.mark > place);
      };
      while (std::ranges::none_of(stats_of(id), has_arrived)) {
        if (call_->elapsed() - since >= lookup_patience.all_down) refuse_as_not_kept();
        session_->exchange();
      }
    }
  } catch (const Error& error) {
    if (!is_lack_of_rights(error)) throw;
  }
}

void Subscription::refuse_as_not_kept() const {
  session_->accept({.refusal = Refusal::unknown, .text = "the broker did not keep it"}, action_);
}

}  // namespace streammill::pulsar
