#include "codec/record/decimal.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <ranges>

#include "base/numbers.h"
#include "codec/json/forms.h"

namespace streammill::record {
namespace {

bool has_sign_bit(char byte) { return static_cast<std::uint8_t>(byte) >= 0x80; }

std::string_view without_sign_extension(std::string_view bytes) {
  while (bytes.size() > 1 && bytes[0] == (has_sign_bit(bytes[1]) ? '\xFF' : '\0')) {
    bytes.remove_prefix(1);
  }
  return bytes;
}

void negate(std::string& bytes) {
  unsigned carry = 1;
  for (char& byte : std::views::reverse(bytes)) {
    carry += static_cast<std::uint8_t>(~static_cast<std::uint8_t>(byte));
    byte = static_cast<char>(carry);
    carry >>= 8U;
  }
}

/// Both numbers have one digit to a byte, the most significant first. Zero has no digits.
template <unsigned from, unsigned to>
std::string change_base(std::string_view number) {
  std::string result;
  for (const char given : number) {
    unsigned carry = static_cast<std::uint8_t>(given);
    for (char& digit : result) {
      carry += static_cast<std::uint8_t>(digit) * from;
      digit = static_cast<char>(carry % to);
      carry /= to;
    }
    for (; carry > 0; carry /= to) result.push_back(static_cast<char>(carry % to));
  }
  std::ranges::reverse(result);
  return result;
}

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

bool within_limits(std::size_t digits, std::int64_t scale) {
  return digits <= Decimal::max_digits && std::abs(scale) <= Decimal::max_digits;
}

}  // namespace

std::optional<Int128> from_twos_complement(std::string_view bytes) {
  if (bytes.size() > sizeof(Int128)) bytes = without_sign_extension(bytes);
  if (bytes.size() > sizeof(Int128)) return std::nullopt;
  Int128 number = !bytes.empty() && has_sign_bit(bytes.front()) ? -1 : 0;
  for (const char byte : bytes) number = (number * 256) + static_cast<std::uint8_t>(byte);
  return number;
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  Decimal number{.negative = take_sign(text), .digits = std::string(take_digits(text))};
  std::int64_t scale = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view fraction = take_digits(text);
    number.digits += fraction;
    scale = std::ssize(fraction);
  }
  if (number.digits.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool down = take_sign(text);
    const std::string_view run = take_digits(text);
    int exponent = 0;
    if (std::from_chars(run.begin(), run.end(), exponent).ec != std::errc{}) return std::nullopt;
    scale += down ? exponent : -exponent;
  }
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  if (!text.empty() || !within_limits(number.digits.size(), scale)) return std::nullopt;
  number.scale = static_cast<int>(scale);
  return number;
}

std::optional<Decimal> Decimal::of_twos_complement(std::string_view bytes, std::int64_t scale) {
  std::string size(without_sign_extension(bytes));
  if (!within_limits(2 * size.size(), scale)) return std::nullopt;
  const bool negative = !size.empty() && has_sign_bit(size.front());
  if (negative) negate(size);
  std::string digits = change_base<256, 10>(size);
  if (!within_limits(digits.size(), scale)) return std::nullopt;
  for (char& digit : digits) digit = static_cast<char>('0' + digit);
  return Decimal{.negative = negative, .digits = digits, .scale = static_cast<int>(scale)};
}

Decimal Decimal::of(Int128 integer) {
  Decimal number{.negative = integer < 0};
  for (; integer != 0; integer /= 10) {
    number.digits.push_back(static_cast<char>('0' + std::abs(static_cast<int>(integer % 10))));
  }
  std::ranges::reverse(number.digits);
  return number;
}

std::optional<Decimal> Decimal::with_scale(int wanted) const {
  Decimal result{.negative = negative, .digits = digits, .scale = wanted};
  if (digits.empty()) return result;
  const std::int64_t size = std::ssize(digits) + wanted - scale;
  if (size <= 0 || size > max_digits) return std::nullopt;
  if (digits.find_first_not_of('0', static_cast<std::size_t>(size)) != std::string::npos) return {};
  result.digits.resize(static_cast<std::size_t>(size), '0');
  return result;
}

bool Decimal::equals(const Decimal& other) const {
  const auto aligned = with_scale(other.scale);
  return aligned && aligned->digits == other.digits &&
         (negative == other.negative || digits.empty());
}

std::string Decimal::twos_complement(std::size_t size) const {
  std::string values = digits;
  for (char& digit : values) digit = static_cast<char>(digit - '0');
  std::string bytes = '\0' + change_base<10, 256>(values);
  if (negative) negate(bytes);
  const std::string_view fewest = without_sign_extension(bytes);
  const char extension = has_sign_bit(fewest.front()) ? '\xFF' : '\0';
  return std::string(size - std::min(size, fewest.size()), extension).append(fewest);
}

void Decimal::append_to(Bytes& out) const {
  if (negative && !digits.empty()) out.push('-');
  forms::append_decimal(digits.empty() ? "0" : std::string_view(digits), scale, out);
}

std::string Decimal::text() const {
  Bytes out = Bytes::unlimited();
  append_to(out);
  return std::string(out.view());
}

}  // namespace streammill::record
