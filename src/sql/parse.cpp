#include "sql/parse.h"

#include <arrow/array/array_binary.h>
#include <arrow/table.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse(const std::string& message) { throw QueryError(message, false); }

/// Where in `shown` the parser stopped, given that it was handed `prefix` first.
std::optional<std::size_t> place_of(const Json& reply, std::string_view shown, std::size_t prefix) {
  const std::string position = text_of(reply, "position");
  if (position.empty()) return std::nullopt;
  const std::size_t at = std::stoul(position) - std::min<std::size_t>(std::stoul(position), prefix);
  return at < shown.size() ? std::optional(at) : std::nullopt;
}

}  // namespace

Json parse(Database& database, std::string_view prefix, const std::string& text, Call& call) {
  if (text.find('\0') != std::string::npos || !is_utf8(text)) {
    refuse("the SQL holds a NUL or is not UTF-8. Check where it came from.");
  }
  const auto table = database.run("SELECT json_serialize_sql(?::VARCHAR)::VARCHAR", call,
                                  {std::string(prefix) + text});
  std::string serialised(
      static_cast<const arrow::StringArray&>(*table->column(0)->chunk(0)).Value(0));
  // DuckDB writes a literal such as 1e999 as JSON does not allow.
  for (std::size_t at = 0; (at = serialised.find("\"value\":Infinity", at)) != std::string::npos;) {
    serialised.replace(at, 16, "\"value\":null");
  }
  Json reply = Json::parse(serialised, nullptr, false);
  if (!reply.is_object()) refuse("DuckDB cannot say what this SQL refers to. Simplify it.");
  if (text_of(reply, "error_type") == "parser") {
    const auto place = place_of(reply, text, prefix.size());
    throw SyntaxError(
        fmt("{} does not parse: {}{}. Text goes in 'single quotes', and a name with dots or "
            "dashes in \"double quotes\".",
            prefix.empty() ? "the SQL" : "where", printable(text_of(reply, "error_message")),
            place ? fmt(" (character {})", *place + 1) : ""),
        place);
  }
  if (reply.value("error", false) || reply.at("statements").size() != 1) {
    refuse(prefix.empty()
               ? "the SQL must be exactly one SELECT. A PIVOT must list its values with IN."
               : "where must be one condition, such as \"amount > 100\".");
  }
  return reply;
}

}  // namespace streammill::sql
