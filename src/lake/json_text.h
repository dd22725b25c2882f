#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace streammill::lake {

/// Is "discarded" if `text` is not JSON, or is nested too deeply to be copied safely.
nlohmann::json parse_json(std::string_view text);

/// Throws invalid_argument for a string that is not UTF-8.
std::string json_text(const nlohmann::json& document);

}  // namespace streammill::lake
