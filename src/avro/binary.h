#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/memory.h"
#include "base/wire.h"

/// Avro's binary encoding. Floats and fixed values are plain bytes. Reading throws Malformed.
namespace streammill::avro {

[[noreturn]] void fail_out_of_range(std::string_view what, std::int64_t number);

inline std::int64_t read_long(WireReader& in) { return from_zigzag(in.varint()); }

inline std::int32_t read_int(WireReader& in) {
  const std::int64_t number = read_long(in);
  if (number != static_cast<std::int32_t>(number)) [[unlikely]]
    fail_out_of_range("an int", number);
  return static_cast<std::int32_t>(number);
}

inline bool read_boolean(WireReader& in) {
  const auto byte = in.fixed<std::uint8_t>();
  if (byte > 1) [[unlikely]]
    fail_out_of_range("a boolean", byte);
  return byte == 1;
}

/// Bytes, or a string that is yet to be checked for UTF-8.
inline std::string_view read_bytes(WireReader& in) {
  const std::int64_t size = read_long(in);
  if (size < 0) [[unlikely]]
    fail_out_of_range("a length", size);
  return in.take(static_cast<std::uint64_t>(size));
}

/// One of an enum's `count` symbols or of a union's branches.
inline std::size_t read_index(WireReader& in, std::size_t count, std::string_view what) {
  const std::int64_t index = read_long(in);
  if (index < 0 || std::cmp_greater_equal(index, count)) [[unlikely]]
    fail_out_of_range(what, index);
  return static_cast<std::size_t>(index);
}

/// Calls `read_item` for each item of an array or entry of a map. Nothing here bounds the count of
/// items that take no bytes.
template <class ReadItem>
void read_blocks(WireReader& in, const ReadItem& read_item) {
  for (std::int64_t count = read_long(in); count != 0; count = read_long(in)) {
    const bool sized = count < 0;
    const std::int64_t size = sized ? read_long(in) : 0;
    const std::size_t before = in.left();
    const auto bits = static_cast<std::uint64_t>(count);
    for (std::uint64_t left = sized ? 0 - bits : bits; left > 0; --left) read_item();
    if (sized && std::cmp_not_equal(size, before - in.left())) {
      fail_out_of_range("this block's size", size);
    }
  }
}

inline void append_long(std::int64_t number, Bytes& out) { append_varint(to_zigzag(number), out); }

/// A length, a count or an index.
inline void append_size(std::size_t size, Bytes& out) { append_varint(size << 1U, out); }

inline void append_bytes(std::string_view bytes, Bytes& out) {
  append_size(bytes.size(), out);
  out.append(bytes);
}

}  // namespace streammill::avro
