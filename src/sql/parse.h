#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/utf8.h"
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

}  // namespace streammill::sql
