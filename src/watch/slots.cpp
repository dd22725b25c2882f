#include "watch/slots.h"

#include <algorithm>

namespace streammill::watch {
namespace {

void resume(Slot& slot) {
  if (slot.state == State::running || slot.expired_at) return;
  slot.state = State::running;
  slot.stream->resume();
}

}  // namespace

bool Slots::settle(Slot& slot, TimePoint now) const {
  for (const std::string& viewer : slot.waiting) slot.seen_at = slot.viewers[viewer] = now;
  std::erase_if(slot.viewers, [&](const auto& each) { return now - each.second > pause_after; });
  if (slot.pinned) return false;
  // A clock that was set back must not keep a stream alive.
  slot.seen_at = std::min(slot.seen_at, now);
  slot.confirmed_at = std::min(slot.confirmed_at, now);
  if (!limits.confirm_after || now - slot.confirmed_at < *limits.confirm_after) {
    slot.expired_at.reset();
  } else if (!slot.expired_at) {
    slot.expired_at = now;
  }
  if (slot.state == State::running && (slot.expired_at || now - slot.seen_at > pause_after)) {
    slot.state = State::paused;
    slot.stream->pause(slot.expired_at ? "It was paused at its time limit."
                                       : "It was paused, as nobody was watching.");
  }
  return now - std::min(slot.seen_at, slot.expired_at.value_or(now)) >= cold_after;
}

void Slots::settle(TimePoint now) {
  std::vector<StreamId> cold;
  for (auto& [id, slot] : slots_) {
    if (settle(slot, now)) cold.push_back(id);
  }
  for (const StreamId& id : cold) drop(id);
}

Slot* Slots::find(const StreamId& id) {
  const auto found = slots_.find(id);
  return found == slots_.end() ? nullptr : &found->second;
}

std::vector<StreamId> Slots::ids() const {
  std::vector<StreamId> all;
  all.reserve(slots_.size());
  for (const auto& [id, slot] : slots_) all.push_back(id);
  return all;
}

std::vector<StreamId> Slots::room_for(std::span<const StreamId> wanted,
                                      const std::optional<std::string>& person) const {
  const auto added = std::ranges::count_if(wanted, [&](auto& id) { return !slots_.contains(id); });
  if (added == 0) return {};
  std::vector<Holder> all;
  std::vector<Holder> own;
  for (const auto& [id, slot] : slots_) {
    all.push_back({id, slot.started_by, slot.state, slot.pinned});
    if (!slot.pinned && slot.started_by == person) own.push_back(all.back());
  }
  std::vector<StreamId> yielding;
  // Takes paused streams, the longest unwatched first, and says whether they were enough.
  const auto free_up = [&](std::vector<Holder> holders, std::int64_t needed) {
    std::ranges::stable_sort(holders, {}, [&](auto& each) { return slots_.at(each.id).seen_at; });
    for (const Holder& holder : holders) {
      const bool is_spoken_for =
          std::ranges::count(wanted, holder.id) > 0 || std::ranges::count(yielding, holder.id) > 0;
      if (std::ssize(yielding) < needed && holder.state == State::paused && !is_spoken_for) {
        yielding.push_back(holder.id);
      }
    }
    return std::ssize(yielding) >= needed;
  };
  const bool person_may = !person || free_up(own, std::ssize(own) + added - limits.per_person);
  if (!free_up(all, std::ssize(all) + added - limits.topics)) {
    throw NoSlot(NoSlot::Limit::install, limits.topics, std::move(all));
  }
  if (!person_may) throw NoSlot(NoSlot::Limit::person, limits.per_person, std::move(own));
  return yielding;
}

Slot& Slots::take(const StreamId& id, std::shared_ptr<Stream> stream, const std::string& person,
                  TimePoint now) {
  Slot& slot = slots_[id] = {
      .stream = std::move(stream), .serial = ++serials_, .started_by = person, .started_at = now};
  confirm(slot, now);
  return slot;
}

bool Slots::drop(const StreamId& id) {
  const auto node = slots_.extract(id);
  if (!node) return false;
  dropped_.emplace_back(node.mapped().stream)->end();
  return true;
}

void Slots::check_in(Slot& slot, const std::string& viewer, TimePoint now) {
  ++slot.check_ins;
  slot.seen_at = slot.viewers[viewer] = now;
  resume(slot);
}

void Slots::confirm(Slot& slot, TimePoint now) {
  slot.seen_at = slot.confirmed_at = now;
  slot.expired_at.reset();
  resume(slot);
}

Status Slots::status(const StreamId& id) const {
  const auto found = slots_.find(id);
  if (found == slots_.end()) return {.id = id};
  const Slot& slot = found->second;
  Status status{.id = id,
                .state = slot.state,
                .needs_confirmation = slot.expired_at.has_value(),
                .pinned = slot.pinned,
                .started_by = slot.started_by,
                .started_at = slot.started_at};
  if (!slot.pinned && limits.confirm_after) {
    status.confirm_by = slot.confirmed_at + *limits.confirm_after;
  }
  for (const auto& [viewer, at] : slot.viewers) status.viewers.push_back(viewer);
  return status;
}

}  // namespace streammill::watch
