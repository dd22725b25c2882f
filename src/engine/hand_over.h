#pragma once

#include <filesystem>

#include "config/profile.h"

namespace streammill {

/// A saved profile as another machine needs it: with a Handover, and without this one's paths.
Profile hand_over(const std::string& name, const Profile& saved, const std::filesystem::path& home);

}  // namespace streammill
