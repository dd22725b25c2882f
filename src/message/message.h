#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "message/position.h"

namespace streammill {

/// Key, value and headers together.
constexpr std::size_t max_message_bytes = 64 * mebibyte;

struct Header {
  std::string_view name;
  std::optional<std::string_view> value;
};

/// A view of one message. The MessageBatch that it came from owns the bytes.
struct Message {
  static constexpr std::int64_t no_timestamp = -1;
  static constexpr std::int32_t null_size = -1;
  /// This many bytes after any value may be read, which lets parsers use wide loads in place.
  static constexpr std::size_t padding = 64;

  /// The key, the value, each header as two sizes, its name and its value, then the id.
  const char* data = nullptr;
  std::int64_t timestamp_ms = no_timestamp;
  /// Grows along a partition, possibly with holes. Where offsets are text, a Reader leaves it 0,
  /// and whoever needs the order numbers the messages.
  std::int64_t offset = 0;
  PartitionId partition = 0;
  std::int32_t key_size = null_size;
  std::int32_t value_size = null_size;
  std::int32_t headers_size = 0;
  std::int32_t id_size = 0;

  [[nodiscard]] std::optional<std::string_view> key() const { return view(data, key_size); }
  [[nodiscard]] std::optional<std::string_view> value() const {
    return view(data + length(key_size), value_size);
  }
  [[nodiscard]] std::size_t size() const {
    return length(key_size) + length(value_size) + length(headers_size) + length(id_size);
  }
  /// The offset, where the broker's are text. Otherwise empty.
  [[nodiscard]] std::string_view id() const { return {data + size() - id_size, length(id_size)}; }
  /// As users know it.
  [[nodiscard]] std::string offset_text() const {
    return id_size > 0 ? std::string(id()) : std::to_string(offset);
  }

  /// Merged messages lie scattered in memory that another core wrote, so ask for it early.
  void prefetch() const {
    constexpr std::size_t cache_line = 64;
    const std::size_t bytes = std::min(size(), 8 * cache_line);
    for (std::size_t at = 0; at < bytes + cache_line; at += cache_line)
      __builtin_prefetch(data + at);
  }

  template <class Visitor>
  void for_each_header(const Visitor& visit) const {
    const char* end = data + size() - id_size;
    for (const char* at = end - headers_size; at < end;) {
      HeaderSizes sizes;
      std::memcpy(&sizes, at, sizeof sizes);
      at += sizeof sizes;
      visit(Header{.name = {at, length(sizes.name)}, .value = view(at + sizes.name, sizes.value)});
      at += length(sizes.name) + length(sizes.value);
    }
  }

  struct HeaderSizes {
    std::int32_t name;
    std::int32_t value;
  };

 private:
  static std::size_t length(std::int32_t size) {
    return size < 0 ? 0 : static_cast<std::size_t>(size);
  }
  static std::optional<std::string_view> view(const char* at, std::int32_t size) {
    if (size < 0) return std::nullopt;
    return std::string_view(at, length(size));
  }
};

}  // namespace streammill
