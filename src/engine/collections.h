#pragma once

#include <string>
#include <vector>

namespace streammill {

/// A namespace of the lake that is bound to a profile.
struct Collection {
  std::string name;
  std::string profile;
  /// A label to sort collections by. May be empty.
  std::string group;
};

/// Throws invalid_config, suggesting near names.
Collection find_collection(const std::string& name);
std::vector<Collection> list_collections();

}  // namespace streammill
