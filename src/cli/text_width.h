#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace streammill::cli {

/// The terminal columns that printable text takes: two for 日, none for a combining accent.
std::size_t text_width(std::string_view text);

/// The longest start of `text` that fits in `width` columns.
std::string_view start_within(std::string_view text, std::size_t width);

/// Breaks `text` between words, for a first line that already holds `indent` characters.
std::string wrapped(std::string_view text, std::size_t indent, std::size_t width);

}  // namespace streammill::cli
