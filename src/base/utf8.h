#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace streammill {

/// False for the later bytes of a character in UTF-8.
constexpr bool begins_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

inline std::ptrdiff_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, begins_character);
}

/// The size of the text's first so many characters.
inline std::size_t byte_of_character(std::string_view text, std::size_t character) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (begins_character(text[at]) && character-- == 0) return at;
  }
  return text.size();
}

/// The whole characters within the first `bytes` of `text`, and "…" if some is missing.
inline std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && !begins_character(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

}  // namespace streammill
