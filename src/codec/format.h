#pragma once

#include <cstdint>
#include <string_view>

namespace streammill {

/// How a message's value or key is read. `automatic` is JSON for values and text for keys.
enum class Format : std::uint8_t { automatic, json, text, bytes };

/// Reads "auto", "json", "text" or "bytes". `argument` names the option in the error.
Format parse_format(std::string_view text, std::string_view argument);

}  // namespace streammill
