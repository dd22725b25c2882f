#include "message/batch.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

// Blocks start small, for reads of a few rows, and stay small enough that one surviving
// message keeps little else alive.
constexpr std::size_t first_block_bytes = 32 * kibibyte;
constexpr std::size_t largest_block_bytes = 256 * kibibyte;

std::int32_t size_of(const std::optional<std::string_view>& text) {
  return text ? static_cast<std::int32_t>(text->size()) : Message::null_size;
}

char* put(char* at, const std::optional<std::string_view>& text) {
  return text ? std::ranges::copy(*text, at).out : at;
}

}  // namespace

std::size_t MessageBatch::bytes() const {
  std::size_t total = 0;
  for (const Message& message : messages) total += message.size() + sizeof message;
  return total;
}

void MessageBatch::share_blocks_of(const MessageBatch& other) {
  blocks.insert(blocks.end(), other.blocks.begin(), other.blocks.end());
}

void BatchBuilder::append(const MessageFields& fields) {
  std::size_t headers_size = 0;
  for (const Header& header : fields.headers) {
    headers_size +=
        sizeof(Message::HeaderSizes) + header.name.size() + header.value.value_or("").size();
  }
  const std::size_t size =
      fields.key.value_or("").size() + fields.value.value_or("").size() + headers_size;
  if (size > max_message_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt("the message at offset {} of partition {} is {}, over the limit of {}. Read "
                    "around it with offset or partitions.",
                    fields.id.empty() ? std::to_string(fields.offset) : std::string(fields.id),
                    fields.partition, format_bytes(size), format_bytes(max_message_bytes)));
  }
  char* at = allocate(size + fields.id.size());
  batch_.messages.push_back({.data = at,
                             .timestamp_ms = fields.timestamp_ms,
                             .offset = fields.offset,
                             .partition = fields.partition,
                             .key_size = size_of(fields.key),
                             .value_size = size_of(fields.value),
                             .headers_size = static_cast<std::int32_t>(headers_size),
                             .id_size = size_of(fields.id)});
  at = put(put(at, fields.key), fields.value);
  for (const Header& header : fields.headers) {
    const Message::HeaderSizes sizes{.name = size_of(header.name), .value = size_of(header.value)};
    std::memcpy(at, &sizes, sizeof sizes);
    at = put(put(at + sizeof sizes, header.name), header.value);
  }
  put(at, fields.id);
}

MessageBatch BatchBuilder::copy(const MessageBatch& batch) {
  for (const Message& message : batch.messages) {
    char* at = allocate(message.size());
    std::copy_n(message.data, message.size(), at);
    batch_.messages.emplace_back(message).data = at;
  }
  return take();
}

MessageBatch BatchBuilder::take() {
  // A reader's wide loads must not meet our next writes.
  if (!empty()) block_->fill(Message::padding, 0);
  return std::exchange(batch_, {});
}

char* BatchBuilder::allocate(std::size_t size) {
  const std::size_t needed = size + Message::padding;
  if (!block_ || block_->capacity() - block_->size() < needed) {
    const std::size_t usual =
        block_ ? std::min(block_->capacity() * 2, largest_block_bytes) : first_block_bytes;
    block_ = std::make_shared<Bytes>(budget_);
    block_->reserve(std::max(usual, needed));
  }
  if (batch_.blocks.empty() || batch_.blocks.back() != block_) batch_.blocks.push_back(block_);
  return block_->extend(size);
}

}  // namespace streammill
