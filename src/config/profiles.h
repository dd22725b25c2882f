#pragma once

#include <set>
#include <string>
#include <vector>

#include "config/profile.h"
#include "config/store.h"

namespace streammill {

struct NamedProfile {
  std::string name;
  Profile profile;
};

/// Saves a profile, moving each password that it holds into the secret store. Another profile of
/// that name is refused unless `replace` is set; the same one again changes nothing.
/// Returns a sentence for each password moved.
std::vector<std::string> add_profile(Store& store, const std::string& name, Profile profile,
                                     bool replace);

/// Whether adding `profile` under that name, which exists, would change nothing.
[[nodiscard]] bool is_saved_as(Store& store, const std::string& name, const Profile& profile);

/// The secrets that it refers to but the store lacks.
std::set<std::string> missing_secrets(Store& store, const Profile& profile);

/// Throws invalid_config, suggesting near names.
Profile load_profile(Store& store, const std::string& name);

/// By name.
std::vector<NamedProfile> list_profiles(Store& store);

/// Also removes the secrets moved out of it that no other profile uses, and returns their names.
/// Refuses one that a collection uses.
std::vector<std::string> remove_profile(Store& store, const std::string& name);

/// The names of the profiles that refer to a stored secret.
std::vector<std::string> profiles_using(Store& store, const std::string& secret);

}  // namespace streammill
