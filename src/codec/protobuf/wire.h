#pragma once

#include <cstdint>
#include <string_view>

#include "base/memory.h"
#include "base/wire.h"

/// Protobuf's tags. Reading throws Malformed.
namespace streammill::protobuf {

enum class Wire : std::uint8_t { varint, fixed64, sized, start_group, end_group, fixed32 };

struct Tag {
  std::uint32_t number = 0;
  Wire wire = Wire::varint;
};

[[noreturn]] void fail_bad_tag(std::uint64_t bits);

inline Tag read_tag(WireReader& in) {
  const std::uint64_t bits = in.varint();
  if (bits < 8 || bits > UINT32_MAX || (bits & 7U) > 5) [[unlikely]]
    fail_bad_tag(bits);
  return {.number = static_cast<std::uint32_t>(bits >> 3U), .wire = static_cast<Wire>(bits & 7U)};
}

inline std::string_view read_sized(WireReader& in) { return in.take(in.varint()); }

/// Moves past the value that follows `tag`. Gives the contents of a sized one or of a group.
std::string_view read_contents(WireReader& in, Tag tag);

inline void append_tag(Tag tag, Bytes& out) {
  append_varint((std::uint64_t{tag.number} << 3U) | static_cast<unsigned>(tag.wire), out);
}

inline void append_sized(std::string_view bytes, Bytes& out) {
  append_varint(bytes.size(), out);
  out.append(bytes);
}

/// Puts their size before the bytes from `start` on.
void insert_size(std::size_t start, Bytes& out);

}  // namespace streammill::protobuf
