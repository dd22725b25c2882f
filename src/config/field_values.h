#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "config/profile_fields.h"

namespace streammill {

/// Checks what was written for a field, and returns it in its one spelling, beside any fields that
/// it implies: an address may hold a password. A relative path is looked for in `folder` first.
/// Errors never quote the value.
std::map<std::string, std::string> checked_values(const Field& field, std::string_view text,
                                                  const std::filesystem::path& folder);

}  // namespace streammill
