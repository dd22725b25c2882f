#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "base/time.h"

/// How functions and jobs spell their values in the store and in their statuses.
namespace streammill::jobs {

/// Throws invalid_argument if a string in it is not UTF-8.
std::string stored_text(const nlohmann::ordered_json& value);

/// ISO text, or null.
nlohmann::ordered_json stored_time(const std::optional<TimePoint>& time);
std::optional<TimePoint> time_in(const nlohmann::ordered_json& value);

}  // namespace streammill::jobs
