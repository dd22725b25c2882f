#pragma once

#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace streammill {

std::string format_arguments(std::string_view pattern, std::format_args arguments);

/// std::format with its machinery compiled once, which saves seconds of build time a file.
template <class... Args>
std::string fmt(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_arguments(pattern.get(), std::make_format_args(arguments...));
}

struct CodePoint {
  char32_t value = 0;
  std::size_t size = 0;  // 0: the text does not begin with valid UTF-8
};

/// `text` must not be empty.
CodePoint first_code_point(std::string_view text);

/// Control characters, line separators and direction overrides.
[[nodiscard]] bool drives_terminal(char32_t value);

[[nodiscard]] bool is_utf8(std::string_view text);

/// Valid UTF-8 that cannot drive a terminal: control characters, direction overrides and
/// invalid bytes become escapes such as `\n`, `\x1b` and `\u202e`.
std::string printable(std::string_view text);

/// Someone else's text inside a message: printable, cut if long, and in single quotes.
std::string in_quotes(std::string_view text);

/// Someone else's text, with *** wherever one of `secrets` was.
std::string redacted(std::string_view text, std::span<const std::string> secrets);

std::string lower_case(std::string_view text);  // ASCII letters only
std::string_view trim(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

/// " Did you mean 'orders'?" for up to three near names, or "" when none is near.
std::string did_you_mean(std::string_view wanted, std::span<const std::string> known);

std::string with_commas(std::int64_t number);                    // 1,000,000
std::string counted(std::int64_t count, std::string_view noun);  // 1 row, 2,000 rows

}  // namespace streammill
