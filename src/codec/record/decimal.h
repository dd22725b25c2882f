#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/memory.h"

namespace streammill::record {

using Int128 = __int128;

constexpr Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

/// Big-endian two's complement, as both formats have it. Nothing if it needs over 128 bits.
std::optional<Int128> from_twos_complement(std::string_view bytes);

/// A number of any size, exactly: `digits` divided by ten to the power of `scale`.
struct Decimal {
  /// For the digits and the scale alike, since conversion takes the square of the length.
  static constexpr int max_digits = 1000;

  bool negative = false;
  std::string digits;  // without leading zeros, so none for 0
  int scale = 0;

  /// These two give nothing past max_digits.
  static std::optional<Decimal> parse(std::string_view text);
  static std::optional<Decimal> of_twos_complement(std::string_view bytes, std::int64_t scale);
  static Decimal of(Int128 integer);

  /// Nothing if a digit would be lost, or past max_digits.
  [[nodiscard]] std::optional<Decimal> with_scale(int wanted) const;
  [[nodiscard]] bool equals(const Decimal& other) const;

  /// Of the digits alone, in as few bytes as will do, but at least `size`.
  [[nodiscard]] std::string twos_complement(std::size_t size = 1) const;
  /// Never with an exponent.
  void append_to(Bytes& out) const;
  [[nodiscard]] std::string text() const;
};

}  // namespace streammill::record
