#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "message/message.h"

namespace streammill {

/// Messages and a share in the blocks that hold their bytes. Batches may share blocks, so
/// reordering messages copies none of them.
struct MessageBatch {
  std::vector<Message> messages;
  std::vector<std::shared_ptr<const Bytes>> blocks;

  /// The size of the messages themselves, not of the blocks that they keep alive.
  [[nodiscard]] std::size_t bytes() const;

  /// Adds a share in `other`'s blocks, so that this batch may hold its messages.
  void share_blocks_of(const MessageBatch& other);
};

/// A message as a broker's client library hands it over.
struct MessageFields {
  PartitionId partition = 0;
  std::int64_t offset = 0;
  std::int64_t timestamp_ms = Message::no_timestamp;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  std::span<const Header> headers;
  /// In place of `offset`, where offsets are text.
  std::string_view id;
};

/// Copies messages into blocks. Not thread-safe, but the batches that it gives may be read on
/// other threads while it goes on.
class BatchBuilder {
 public:
  explicit BatchBuilder(Budget budget) : budget_(std::move(budget)) {}

  /// Throws limit_exceeded for a message over max_message_bytes.
  void append(const MessageFields& fields);

  /// The same messages in this builder's blocks, so that those they came in can go.
  MessageBatch copy(const MessageBatch& batch);

  /// What was appended since the last call.
  MessageBatch take();

  /// Lets go of the block being filled. Only straight after take().
  void release_block() { block_.reset(); }

  [[nodiscard]] bool empty() const { return batch_.messages.empty(); }

 private:
  char* allocate(std::size_t size);

  Budget budget_;
  std::shared_ptr<Bytes> block_;
  MessageBatch batch_;
};

}  // namespace streammill
