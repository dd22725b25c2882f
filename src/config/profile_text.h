#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "config/profile.h"

namespace streammill {

enum class ProfileFormat : std::uint8_t { json, yaml };

/// Throws invalid_argument.
ProfileFormat parse_profile_format(std::string_view text);

/// A profile as a file that parse_profile reads back unchanged.
std::string profile_text(const Profile& profile, ProfileFormat format);

/// Plain names and values, such as the catalog's settings.
std::string settings_text(const std::map<std::string, std::string, std::less<>>& settings,
                          ProfileFormat format);

/// A profile to start from. As YAML it has comments, and shows the optional fields.
std::string profile_template(BrokerType type, ProfileFormat format);

/// A collection's connection to start from, as YAML. parse_profile reads it too.
std::string connection_template(BrokerType type);

}  // namespace streammill
