#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "base/error.h"
#include "config/profile.h"

namespace streammill {

struct CheckedStep {
  /// Such as "name lookup" or "sign-in".
  std::string name;
  /// ok, failed, not used, not tried or warning.
  std::string status;
  std::string detail;
};

struct ProfileCheck {
  std::vector<CheckedStep> steps;
  /// Of the step that failed. Its message names that step.
  std::optional<Error> failure;
};

/// Tries each step of using a cluster, creating the profile's bootstrap topics on the way.
/// With a `topic`, also reads from it. Throws only if the call is cancelled.
ProfileCheck check_profile(const Profile& profile, const std::optional<std::string>& topic,
                           Call& call);

}  // namespace streammill
