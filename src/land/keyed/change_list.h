#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/call.h"
#include "land/changes.h"
#include "land/keyed/key_hash.h"
#include "land/keyed/stamp.h"

namespace streammill::land {

/// One row of one group.
struct Change {
  KeyHash key;
  MessageNumber message = 0;
  Action action = Action::put;
  std::uint32_t group = 0;
  std::uint32_t row = 0;
};

/// A batch's changes in the order of their messages. Within a message, the put is last.
struct ChangeList {
  /// The groups must outlive it.
  ChangeList(std::span<const ChangeGroup> all, const KeyColumns& key, Call& call);

  [[nodiscard]] Stamp stamp_of(const Change& change) const {
    return stamps[change.group][change.row];
  }

  /// Interleaves the partitions by their stamps, and keeps the order of each.
  void merge_by_stamps();

  std::span<const ChangeGroup> groups;
  /// For each group.
  std::vector<Stamps> stamps;
  std::vector<Change> changes;
};

/// A place among a ChangeList's changes.
using ChangeNumber = std::uint32_t;
constexpr ChangeNumber no_change = std::numeric_limits<ChangeNumber>::max();

/// Links the puts and erases of each key.
class KeyChains {
 public:
  /// `changes` must outlive it.
  explicit KeyChains(std::span<const Change> changes);

  /// Both may give no_change.
  [[nodiscard]] ChangeNumber last_of(const KeyHash& key) const { return last_[slot_of(key)]; }
  [[nodiscard]] ChangeNumber before(ChangeNumber change) const { return before_[change]; }
  /// Whether it is a put or an erase, and its key has no later one.
  [[nodiscard]] bool is_last(ChangeNumber change) const { return is_last_[change]; }
  /// Whether some key has changes in more than one partition of `list`, which has the changes.
  [[nodiscard]] bool cross_partitions(const ChangeList& list) const;

 private:
  [[nodiscard]] std::size_t slot_of(const KeyHash& key) const;

  std::span<const Change> changes_;
  /// A hash table that is at most half full.
  std::vector<ChangeNumber> last_;
  std::vector<ChangeNumber> before_;
  std::vector<bool> is_last_;
};

}  // namespace streammill::land
