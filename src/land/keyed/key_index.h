#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "land/keyed/key_hash.h"

namespace streammill::land {

struct RowPlace {
  std::uint32_t file = 0;
  std::uint32_t row = 0;

  auto operator<=>(const RowPlace&) const = default;
};

/// A map from keys to places, which takes 32 to 60 bytes a key, and 32 KiB more at most. It is many
/// tables that grow and shrink one at a time, so it never pauses for long or holds much twice.
class KeyIndex {
 public:
  [[nodiscard]] std::optional<RowPlace> find(const KeyHash& key) const;
  /// Both return the place that the key had.
  std::optional<RowPlace> put(const KeyHash& key, RowPlace place);
  std::optional<RowPlace> erase(const KeyHash& key);

  /// Spares an empty index from growing step by step to at least that many keys.
  void reserve(std::size_t keys);

  /// Calls `visit` with the number of each of `keys`, whose slots it fetches from memory ahead.
  template <class Visitor>
  void for_each(std::span<const KeyHash> keys, const Visitor& visit) const {
    constexpr std::size_t ahead = 16;
    for (std::size_t at = 0; at < keys.size(); ++at) {
      if (at + ahead < keys.size()) prefetch(keys[at + ahead]);
      visit(at);
    }
  }

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const;

 private:
  static constexpr std::size_t shard_count = 256;

  struct Slot {
    KeyHash key;
    RowPlace place;
  };

  /// Open addressing with linear probing. Unless it has no slots, one is always empty.
  struct Shard {
    std::vector<Slot> slots;
    std::size_t size = 0;

    [[nodiscard]] std::size_t home_of(const KeyHash& key) const {
      return ((key.low >> 32U) * slots.size()) >> 32U;
    }
    [[nodiscard]] std::size_t after(std::size_t slot) const {
      return slot + 1 == slots.size() ? 0 : slot + 1;
    }
    /// The key's slot, or the empty one that it would take.
    [[nodiscard]] std::size_t slot_of(const KeyHash& key) const;
  };

  static std::size_t shard_of(const KeyHash& key) { return key.high % shard_count; }
  void prefetch(const KeyHash& key) const;
  void resize(std::size_t number, std::size_t keys);

  std::array<Shard, shard_count> shards_;
};

}  // namespace streammill::land
