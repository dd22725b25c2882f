#pragma once

#include <filesystem>
#include <string_view>

namespace streammill {

/// STREAMMILL_HOME, or ~/.streammill, as an absolute path. It need not exist.
std::filesystem::path home_folder();

/// Makes the folder if it is missing. A new or empty one is closed to other users.
void create_home_folder(const std::filesystem::path& home);

/// Replaces a leading ~/ with the user's own folder.
std::filesystem::path with_tilde_expanded(std::string_view path);

}  // namespace streammill
