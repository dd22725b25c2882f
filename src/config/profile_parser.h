#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "config/profile.h"

namespace streammill {

constexpr std::size_t max_profile_bytes = mebibyte;

struct ParsedProfile {
  /// May still hold passwords as they were written.
  Profile profile;
  /// What was assumed or left out, for the user to read.
  std::vector<std::string> notes;
};

/// Reads JSON, YAML or client properties, in any encoding that SavedText reads. `file` is where the
/// bytes came from, or empty: errors begin with it, and relative paths start from its folder.
/// Throws invalid_config, quoting no value.
ParsedProfile parse_profile(std::string_view bytes, const std::filesystem::path& file = {});

/// Reads a URL such as kafka://host:9092?security_protocol=SSL. Refuses one that holds a password.
Profile parse_profile_url(std::string_view url);

}  // namespace streammill
