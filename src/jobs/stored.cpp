#include "jobs/stored.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace streammill::jobs {

std::string stored_text(const nlohmann::ordered_json& value) {
  try {
    return value.dump();
  } catch (const nlohmann::json::type_error&) {
    throw Error(
        ErrorCode::invalid_argument,
        "a file's name, an argument or PATH is not UTF-8, so it cannot be kept. Change it.");
  }
}

nlohmann::ordered_json stored_time(const std::optional<TimePoint>& time) {
  if (!time) return nullptr;
  return format_time(*time);
}

std::optional<TimePoint> time_in(const nlohmann::ordered_json& value) {
  if (!value.is_string()) return std::nullopt;
  return parse_time(value.get_ref<const std::string&>(), {});
}

}  // namespace streammill::jobs
