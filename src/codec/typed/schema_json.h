#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace streammill {

/// A schema's JSON, with its keys in order. Throws invalid_schema, naming the line.
nlohmann::ordered_json parse_schema_json(std::string_view text);

}  // namespace streammill
