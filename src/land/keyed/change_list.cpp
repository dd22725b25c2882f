#include "land/keyed/change_list.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/workers.h"

namespace streammill::land {

ChangeList::ChangeList(std::span<const ChangeGroup> all, const KeyColumns& key, Call& call)
    : groups(all) {
  std::size_t count = 0;
  OrderedTasks<std::vector<KeyHash>> hashing;
  for (const ChangeGroup& group : groups) {
    count += group.messages.size();
    hashing.submit([&] { return key.hashes(*group.rows); });
  }
  changes.reserve(count);

  for (std::uint32_t number = 0; number < groups.size(); ++number) {
    const ChangeGroup& group = groups[number];
    stamps.emplace_back(*group.rows);
    const std::vector<KeyHash> keys = hashing.take(call);
    for (std::uint32_t row = 0; row < keys.size(); ++row) {
      if (!keys[row] && group.action != Action::truncate)
        throw Error(ErrorCode::internal, "a change without a key reached a keyed table.");
      changes.push_back({.key = keys[row],
                         .message = group.messages[row],
                         .action = group.action,
                         .group = number,
                         .row = row});
    }
  }

  const auto order = [](const Change& change) {
    return std::pair(change.message, change.action == Action::put);
  };
  if (!std::ranges::is_sorted(changes, {}, order)) std::ranges::stable_sort(changes, {}, order);
}

void ChangeList::merge_by_stamps() {
  struct Stamped {
    Change change;
    Stamp stamp;
  };
  using Run = std::deque<Stamped>;
  std::map<std::optional<PartitionId>, Run> runs;
  for (const Change& change : changes) {
    const Stamp stamp = stamp_of(change);
    runs[stamp.partition].push_back({.change = change, .stamp = stamp});
  }
  const auto is_later = [](const Run* left, const Run* right) {
    const auto order = order_across_partitions(left->front().stamp, right->front().stamp);
    return std::is_eq(order) ? left->front().change.message > right->front().change.message
                             : std::is_gt(order);
  };
  std::vector<Run*> heap;
  heap.reserve(runs.size());
  for (auto& [partition, run] : runs) heap.push_back(&run);
  std::ranges::make_heap(heap, is_later);

  changes.clear();
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, is_later);
    Run& run = *heap.back();
    const MessageNumber message = run.front().change.message;
    for (; !run.empty() && run.front().change.message == message; run.pop_front())
      changes.push_back(run.front().change);
    if (run.empty()) {
      heap.pop_back();
    } else {
      std::ranges::push_heap(heap, is_later);
    }
  }
}

KeyChains::KeyChains(std::span<const Change> changes)
    : changes_(changes),
      last_(std::bit_ceil((2 * changes.size()) + 1), no_change),
      before_(changes.size(), no_change),
      is_last_(changes.size()) {
  for (ChangeNumber number = 0; number < changes.size(); ++number) {
    const Change& change = changes[number];
    if (change.action != Action::put && change.action != Action::erase) continue;
    before_[number] = std::exchange(last_[slot_of(change.key)], number);
    if (before_[number] != no_change) is_last_[before_[number]] = false;
    is_last_[number] = true;
  }
}

bool KeyChains::cross_partitions(const ChangeList& list) const {
  for (ChangeNumber number = 0; number < changes_.size(); ++number) {
    if (before_[number] == no_change) continue;
    if (list.stamp_of(changes_[number]).partition !=
        list.stamp_of(changes_[before_[number]]).partition) {
      return true;
    }
  }
  return false;
}

std::size_t KeyChains::slot_of(const KeyHash& key) const {
  const std::size_t mask = last_.size() - 1;
  std::size_t slot = key.low & mask;
  while (last_[slot] != no_change && changes_[last_[slot]].key != key) slot = (slot + 1) & mask;
  return slot;
}

}  // namespace streammill::land
