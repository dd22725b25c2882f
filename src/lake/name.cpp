#include "lake/name.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace streammill::lake {
namespace {

/// The width of the columns of Iceberg's SQL catalog.
constexpr std::size_t max_name_bytes = 255;

[[noreturn]] void refuse(std::string_view text, std::string_view fault) {
  throw Error(
      ErrorCode::invalid_argument,
      fmt("{} is not a table's name: {}. Write NAME or NAMESPACE.NAME, as in bronze.orders.",
          in_quotes(text), fault));
}

}  // namespace

TableName TableName::parse(std::string_view text, std::string_view home) {
  if (trim(text).empty()) refuse(text, "it is empty");
  const std::string full =
      text.find('.') == std::string_view::npos ? fmt("{}.{}", home, text) : std::string(text);
  if (printable(full) != full) refuse(text, "it holds a control character, or is not UTF-8");
  const std::size_t dot = full.rfind('.');
  TableName parsed{.levels = split(full.substr(0, dot), '.'), .name = full.substr(dot + 1)};
  const auto is_blank = [](const std::string& part) { return trim(part).empty(); };
  if (parsed.levels.empty() || is_blank(parsed.name) ||
      std::ranges::any_of(parsed.levels, is_blank)) {
    refuse(text, "a dot has nothing on one side");
  }
  const auto is_padded = [](const std::string& part) { return trim(part) != part; };
  if (is_padded(parsed.name) || std::ranges::any_of(parsed.levels, is_padded)) {
    refuse(text, "a part of it begins or ends with a space");
  }
  if (std::max(dot, parsed.name.size()) > max_name_bytes) {
    refuse(text, fmt("a name and a namespace may each have {} bytes", max_name_bytes));
  }
  return parsed;
}

std::string TableName::text() const { return fmt("{}.{}", join(levels, "."), name); }

}  // namespace streammill::lake
