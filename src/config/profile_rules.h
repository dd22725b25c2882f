#pragma once

#include <string>
#include <vector>

#include "config/profile.h"

namespace streammill {

/// Fills in what the fields imply, and throws invalid_config if one that is needed is missing.
/// Adds a note for each assumption, and for whatever weakens security.
void complete_profile(Profile& profile, std::vector<std::string>& notes);

}  // namespace streammill
