#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "config/profile_parser.h"
#include "config/profiles.h"
#include "config/secrets.h"

/// Profiles and secrets as the command line and Python manage them: each function is one
/// transaction on this process's home folder.
namespace streammill::settings {

struct Saved {
  /// What was assumed, left out or is still missing.
  std::vector<std::string> warnings;
  /// A sentence for each password that went to the secret store.
  std::vector<std::string> moved;
};

ParsedProfile read_profile_file(const std::filesystem::path& file);
Saved add_profile(const std::string& name, ParsedProfile parsed, bool replace);
Profile load_profile(const std::string& name);
std::vector<NamedProfile> list_profiles();
/// Returns the names of the secrets that went with it.
std::vector<std::string> remove_profile(const std::string& name);

struct SecretUse {
  SecretInfo secret;
  std::vector<std::string> profiles;
};

void set_secret(const std::string& name, std::string_view value);
std::vector<SecretUse> list_secrets();
/// Returns a warning if profiles still refer to it, or "".
std::string remove_secret(const std::string& name);

}  // namespace streammill::settings
