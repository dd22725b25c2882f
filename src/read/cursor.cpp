#include "read/cursor.h"

namespace streammill {

void Cursor::began(PartitionId partition, const Position& position) {
  partitions_.try_emplace(partition, Partition{.start = position, .next = position});
}

void Cursor::delivered(const Delivery& delivery) {
  Partition& partition = partitions_.at(delivery.partition);
  partition.next = delivery.next;
  if (!delivery.batch.messages.empty()) {
    partition.last_delivered = delivery.batch.messages.back().offset;
  }
}

void Cursor::used(std::span<const Message> messages) {
  for (const Message& message : messages) partitions_.at(message.partition).last_used = message;
}

Positions Cursor::positions(const Reader& reader) const {
  Positions positions;
  for (const PartitionId id : reader.partitions()) positions[id] = reader.end_of(id);
  for (const auto& [id, partition] : partitions_) {
    const std::optional<Message>& used = partition.last_used;
    if ((used ? std::optional(used->offset) : std::nullopt) == partition.last_delivered) {
      positions[id] = partition.next;  // Past any markers and aborted messages too.
    } else {
      positions[id] = used ? reader.position_after(*used) : partition.start;
    }
  }
  return positions;
}

}  // namespace streammill
