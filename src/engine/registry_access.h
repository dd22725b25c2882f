#pragma once

#include <memory>

#include "config/profile.h"

namespace streammill {

class Registry;

/// Null unless the profile names a schema registry. Opens no connection.
std::shared_ptr<Registry> open_registry(const Profile& profile);

}  // namespace streammill
