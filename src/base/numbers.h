#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace streammill {

/// Nothing unless the whole of `text` is a decimal number that fits. No spaces, and no plus sign.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto [rest, status] = std::from_chars(std::to_address(text.begin()), end, number);
  return status == std::errc{} && rest == end ? std::optional(number) : std::nullopt;
}

/// Removes and returns the digits that `text` begins with.
inline std::string_view take_digits(std::string_view& text) {
  std::size_t size = 0;
  while (size < text.size() && text[size] >= '0' && text[size] <= '9') ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

}  // namespace streammill
