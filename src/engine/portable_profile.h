#pragma once

#include <optional>
#include <string>

namespace streammill {

/// A profile of the home folder as JSON for another machine, if it holds no secret and needs none
/// of this one's stored secrets or files. Nothing for any other target, which that machine must
/// look up.
std::optional<std::string> portable_profile(const std::string& target);

}  // namespace streammill
