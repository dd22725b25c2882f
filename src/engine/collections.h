#pragma once

#include <string>
#include <variant>
#include <vector>

#include "config/profile.h"

namespace streammill {

/// A namespace of the lake that is bound to a profile.
struct Collection {
  std::string name;
  /// A saved profile's name, or a broker's URL.
  std::string profile;
  /// A label to sort collections by. May be empty.
  std::string group;
};

/// Throws invalid_config, suggesting near names.
Collection find_collection(const std::string& name);
/// By group, then name.
std::vector<Collection> list_collections();

struct NewCollection {
  std::string name;
  std::string group;
  /// What Collection::profile holds, or a profile to save that goes when the collection does.
  std::variant<std::string, Profile> connection;
  /// Whether a different collection of that name gives way. Its functions then restart.
  bool replace = false;
};

struct SavedCollection {
  Collection collection;
  /// A sentence for each password that went to the secret store.
  std::vector<std::string> moved;
  /// One for each secret that its profile refers to but that is not set.
  std::vector<std::string> warnings;
};

/// The same one again changes nothing.
SavedCollection create_collection(const NewCollection& wanted);

/// Refuses one that has functions. Its tables stay.
void remove_collection(const std::string& name);

}  // namespace streammill
