#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "broker/reader.h"

namespace streammill {

/// How far a forward read has used each partition. More is fetched than becomes rows, and a group
/// must not be moved past that.
class Cursor {
 public:
  /// `reader` must outlive the cursor's use.
  void began(const Reader& reader, PartitionId partition, const Position& position);
  void hold_back(PartitionId partition) { held_back_.insert(partition); }
  void delivered(const Delivery& delivery);
  /// These became rows, or were looked at and left out.
  void used(std::span<const Message> messages);

  /// For each of the reader's partitions. One that was never begun had nothing wanted in it,
  /// unless it was held back, and then it is left out.
  [[nodiscard]] Positions positions(const Reader& reader) const;
  /// After the first used message of each partition that has one.
  [[nodiscard]] const Positions& after_first() const { return after_first_; }

 private:
  struct Partition {
    Position next;
    std::optional<std::int64_t> last_delivered;
    std::optional<std::int64_t> last_used;
    Position after_used;
  };

  const Reader* reader_ = nullptr;
  std::set<PartitionId> held_back_;
  std::map<PartitionId, Partition> partitions_;
  Positions after_first_;
};

}  // namespace streammill
