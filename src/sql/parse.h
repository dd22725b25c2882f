#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "sql/database.h"

namespace streammill::sql {

/// The parser stopped.
class SyntaxError : public QueryError {
 public:
  SyntaxError(const std::string& message, std::optional<std::size_t> character)
      : QueryError(message, false), character_(character) {}

  /// Where in the user's text, counting from 0.
  [[nodiscard]] std::optional<std::size_t> character() const { return character_; }

 private:
  std::optional<std::size_t> character_;
};

/// DuckDB's tree of `prefix` and the user's `text`. Throws a QueryError unless they are one SELECT.
nlohmann::json parse(Database& database, std::string_view prefix, const std::string& text,
                     Call& call);

/// False for the later bytes of a character in UTF-8.
bool begins_character(char byte);
/// The size of the text's first so many characters.
std::size_t byte_of_character(std::string_view text, std::size_t character);

/// A member of a node, or "" if it is no string.
std::string text_of(const nlohmann::json& node, const char* key);

}  // namespace streammill::sql
