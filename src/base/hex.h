#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace streammill {

/// In lower case.
std::string to_hex(std::string_view bytes);

/// 16 bytes as a UUID, with its dashes.
std::string uuid_text(std::string_view bytes);

/// The byte that the first two characters of `text` spell, if both are hex digits.
inline std::optional<char> hex_byte(std::string_view text) {
  const std::string_view pair = text.substr(0, 2);
  std::uint8_t byte = 0;
  if (std::from_chars(pair.begin(), pair.end(), byte, 16).ptr - pair.begin() != 2) return {};
  return static_cast<char>(byte);
}

/// Nothing unless `text` is pairs of hex digits.
std::optional<std::string> from_hex(std::string_view text);

/// Decodes the %XX escapes of part of a URL. Any other % stays.
std::string percent_decoded(std::string_view text);

}  // namespace streammill
