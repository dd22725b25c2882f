#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace streammill::json {

constexpr std::size_t max_depth = 200;

using Element = simdjson::dom::element;
using Entry = std::pair<std::string_view, Element>;

/// Parses what Python's json module does: JSON, with NaN, Infinity and integers of any length.
/// A document is checked whole before any of it is used, so no row is ever half decoded.
class Parser {
 public:
  Parser();

  /// Message::padding bytes after `text` must be readable. The result lasts until the next call.
  simdjson::simdjson_result<Element> parse_padded(std::string_view text);

  /// For text that we wrote ourselves.
  Element parse(std::string_view text);

 private:
  simdjson::dom::parser parser_;
  std::string rewritten_;
};

/// Says what is wrong with a document, for `_sm_error`.
std::string explain(simdjson::error_code code);

std::optional<std::string_view> unmark_number(std::string_view text);

/// simdjson has no room for NaN, Infinity or integers over 64 bits, so they arrive as marked
/// strings. Gives the number's text if this string is one.
inline std::optional<std::string_view> special_number(std::string_view text) {
  if (text.empty() || text.front() != '\x7f') [[likely]]
    return std::nullopt;
  return unmark_number(text);
}

/// An object's entries as a dict would hold them: a repeated key keeps its first place and its
/// last value.
std::vector<Entry> distinct_entries(const Element& object);

}  // namespace streammill::json
