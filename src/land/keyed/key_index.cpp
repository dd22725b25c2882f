#include "land/keyed/key_index.h"

#include <cmath>
#include <utility>

namespace streammill::land {
namespace {

constexpr double growth = 1.5;

bool is_crowded(std::size_t keys, std::size_t slots) { return keys * 4 > slots * 3; }
bool is_sparse(std::size_t keys, std::size_t slots) { return keys * 5 < slots * 2; }

}  // namespace

std::size_t KeyIndex::Shard::slot_of(const KeyHash& key) const {
  std::size_t slot = home_of(key);
  while (slots[slot].key && slots[slot].key != key) slot = after(slot);
  return slot;
}

std::optional<RowPlace> KeyIndex::find(const KeyHash& key) const {
  const Shard& shard = shards_[shard_of(key)];
  if (shard.size == 0) return std::nullopt;
  const Slot& slot = shard.slots[shard.slot_of(key)];
  return slot.key ? std::optional(slot.place) : std::nullopt;
}

std::optional<RowPlace> KeyIndex::put(const KeyHash& key, RowPlace place) {
  Shard& shard = shards_[shard_of(key)];
  if (is_crowded(shard.size + 1, shard.slots.size())) resize(shard_of(key), shard.size + 1);
  Slot& slot = shard.slots[shard.slot_of(key)];
  if (slot.key) return std::exchange(slot.place, place);
  slot = {.key = key, .place = place};
  ++shard.size;
  return std::nullopt;
}

std::optional<RowPlace> KeyIndex::erase(const KeyHash& key) {
  Shard& shard = shards_[shard_of(key)];
  if (shard.size == 0) return std::nullopt;
  std::size_t hole = shard.slot_of(key);
  if (!shard.slots[hole].key) return std::nullopt;
  const RowPlace place = shard.slots[hole].place;

  // Later keys of the run move up, unless that would put them before their home.
  const std::size_t count = shard.slots.size();
  for (std::size_t next = shard.after(hole); shard.slots[next].key; next = shard.after(next)) {
    const std::size_t from_home = (next + count - shard.home_of(shard.slots[next].key)) % count;
    if (from_home < (next + count - hole) % count) continue;
    shard.slots[hole] = shard.slots[next];
    hole = next;
  }
  shard.slots[hole] = {};
  --shard.size;
  if (is_sparse(shard.size, count)) resize(shard_of(key), shard.size);
  return place;
}

void KeyIndex::reserve(std::size_t keys) {
  if (keys < shard_count || size() > 0) return;
  for (std::size_t number = 0; number < shard_count; ++number) resize(number, keys / shard_count);
}

std::size_t KeyIndex::size() const {
  std::size_t keys = 0;
  for (const Shard& shard : shards_) keys += shard.size;
  return keys;
}

std::size_t KeyIndex::bytes() const {
  std::size_t slots = 0;
  for (const Shard& shard : shards_) slots += shard.slots.capacity();
  return sizeof *this + (slots * sizeof(Slot));
}

void KeyIndex::prefetch(const KeyHash& key) const {
  const Shard& shard = shards_[shard_of(key)];
  if (shard.size == 0) return;
  const std::size_t home = shard.home_of(key);
  __builtin_prefetch(&shard.slots[home]);
  // A probe often runs into the next cache line.
  if (home + 3 < shard.slots.size()) __builtin_prefetch(&shard.slots[home + 3]);
}

void KeyIndex::resize(std::size_t number, std::size_t keys) {
  // Shards fill evenly, so each has a series of sizes of its own, or all would grow at once.
  double slots = std::pow(growth, static_cast<double>(number) / shard_count);
  while (is_crowded(keys, static_cast<std::size_t>(slots))) slots *= growth;

  Shard& shard = shards_[number];
  const std::vector<Slot> before =
      std::exchange(shard.slots, std::vector<Slot>(static_cast<std::size_t>(slots)));
  for (const Slot& slot : before) {
    if (slot.key) shard.slots[shard.slot_of(slot.key)] = slot;
  }
}

}  // namespace streammill::land
