#include "read/cursor.h"

namespace streammill {

void Cursor::began(const Reader& reader, PartitionId partition, const Position& position) {
  reader_ = &reader;
  partitions_.try_emplace(partition, Partition{.next = position, .after_used = position});
}

void Cursor::delivered(const Delivery& delivery) {
  Partition& partition = partitions_.at(delivery.partition);
  if (partition.last_used == partition.last_delivered) partition.after_used = partition.next;
  partition.next = delivery.next;
  if (!delivery.batch.messages.empty()) {
    partition.last_delivered = delivery.batch.messages.back().offset;
  }
}

void Cursor::used(std::span<const Message> messages) {
  std::map<PartitionId, const Message*> lasts;
  for (const Message& message : messages) {
    const bool is_new = lasts.insert_or_assign(message.partition, &message).second;
    if (is_new) after_first_.try_emplace(message.partition, reader_->position_after(message));
  }
  for (const auto& [id, last] : lasts) {
    Partition& partition = partitions_.at(id);
    partition.last_used = last->offset;
    partition.after_used = reader_->position_after(*last);
  }
}

Positions Cursor::positions(const Reader& reader) const {
  Positions positions;
  for (const PartitionId id : reader.partitions()) {
    if (!held_back_.contains(id)) positions[id] = reader.end_of(id);
  }
  for (const auto& [id, partition] : partitions_) {
    // `next` is past any markers and aborted messages too.
    const bool all_used = partition.last_used == partition.last_delivered;
    positions[id] = all_used ? partition.next : partition.after_used;
  }
  return positions;
}

}  // namespace streammill
