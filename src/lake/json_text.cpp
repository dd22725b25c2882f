#include "lake/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace streammill::lake {
namespace {

constexpr int max_depth = 1000;

bool fits(const nlohmann::json& value, int levels) {
  if (!value.is_structured()) return true;
  return levels > 0 && std::ranges::all_of(value, [levels](const nlohmann::json& inner) {
           return fits(inner, levels - 1);
         });
}

}  // namespace

nlohmann::json parse_json(std::string_view text) {
  nlohmann::json document = nlohmann::json::parse(text, nullptr, false);
  if (!fits(document, max_depth)) document = nlohmann::json::value_t::discarded;
  return document;
}

std::string json_text(const nlohmann::json& document) {
  try {
    return document.dump();
  } catch (const nlohmann::json::type_error&) {
    throw Error(ErrorCode::invalid_argument,
                "a table's location, column names and properties must be UTF-8. Rename the one "
                "that is not.");
  }
}

}  // namespace streammill::lake
