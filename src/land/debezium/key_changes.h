#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "land/changes.h"

// Debezium sends a change of key as two halves, a delete and a create, often to two partitions.
// Only the old key's row has the large values that the create leaves out, so both must land at
// once.
namespace streammill::land::debezium {

constexpr std::string_view old_key_header = "__debezium.oldkey";
constexpr std::string_view new_key_header = "__debezium.newkey";

[[nodiscard]] bool is_half(const Message& message);

struct Half {
  MessageNumber message = 0;
  /// It has waited long enough for the other, which compaction may have removed.
  bool is_overdue = false;
};

struct Pairing {
  /// In each partition, the first message that must wait for a later batch. Each is a half.
  std::vector<MessageNumber> waiting;
  /// The creates that leave out values, and land without their deletes.
  std::vector<Message> unsure;
};

/// `halves` are those of `messages`, in ascending order.
Pairing pair_halves(const PipelineSpec& spec, std::span<const Message> messages,
                    std::span<const Half> halves, Call& call);

}  // namespace streammill::land::debezium
