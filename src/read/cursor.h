#pragma once

#include <map>
#include <optional>
#include <span>

#include "broker/reader.h"

namespace streammill {

/// How far a forward read has used each partition. More is fetched than becomes rows, and a group
/// must not be moved past that.
class Cursor {
 public:
  void began(PartitionId partition, const Position& position);
  void delivered(const Delivery& delivery);
  /// These became rows, or were looked at and left out.
  void used(std::span<const Message> messages);

  /// For each of the reader's partitions. One that was never begun had nothing wanted in it.
  [[nodiscard]] Positions positions(const Reader& reader) const;

 private:
  struct Partition {
    Position start;
    Position next;
    std::optional<std::int64_t> last_delivered;
    /// Its bytes may be gone.
    std::optional<Message> last_used;
  };

  std::map<PartitionId, Partition> partitions_;
};

}  // namespace streammill
