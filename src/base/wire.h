#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/memory.h"

// What the binary forms of Avro and Protobuf have in common.

namespace streammill {

/// Bytes that are not what their schema says. The text is a bare reason, such as "it is cut short".
class Malformed : public Error {
 public:
  explicit Malformed(const std::string& reason) : Error(ErrorCode::invalid_argument, reason) {}
};

constexpr std::uint64_t to_zigzag(std::int64_t number) {
  return (static_cast<std::uint64_t>(number) << 1U) ^ (number < 0 ? ~std::uint64_t{0} : 0);
}

constexpr std::int64_t from_zigzag(std::uint64_t bits) {
  return static_cast<std::int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
}

inline void append_varint(std::uint64_t number, Bytes& out) {
  for (; number >= 0x80; number >>= 7U) out.push(static_cast<std::uint8_t>(number | 0x80U));
  out.push(static_cast<std::uint8_t>(number));
}

/// Takes values from the front of some bytes. Throws Malformed rather than pass their end.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes)
      : at_(std::to_address(bytes.begin())), end_(std::to_address(bytes.end())) {}

  std::uint64_t varint() {
    if (at_ != end_ && static_cast<std::uint8_t>(*at_) < 0x80) [[likely]]
      return static_cast<std::uint8_t>(*at_++);
    return long_varint();
  }

  std::string_view take(std::uint64_t size) {
    if (size > left()) [[unlikely]]
      fail_cut_short();
    at_ += size;
    return {at_ - size, size};
  }

  template <class Number>
  Number fixed() {
    static_assert(std::endian::native == std::endian::little);
    Number number{};
    std::memcpy(&number, std::to_address(take(sizeof number).begin()), sizeof number);
    return number;
  }

  [[nodiscard]] std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }
  [[nodiscard]] std::string_view rest() const { return {at_, left()}; }

 private:
  std::uint64_t long_varint();
  [[noreturn]] static void fail_cut_short();

  const char* at_;
  const char* end_;
};

}  // namespace streammill
