#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "config/profile.h"

namespace streammill {

/// What a server gives with a profile, in place of its own secrets, environment and files. It is
/// only ever in memory. Each map is by field, and lacks what the server could not supply.
struct Handover {
  using ByField = std::map<std::string, std::string, std::less<>>;

  /// The profile's name on the server.
  std::string name;
  /// What the references stand for.
  ByField values;
  /// What the files hold, as PEM without a password.
  ByField certificates;

  /// Each throws invalid_config if the server could not supply it.
  [[nodiscard]] const std::string& value(std::string_view field) const;
  [[nodiscard]] const std::string& pem(std::string_view field) const;
};

/// Throws invalid_config if a client setting may not go from one machine to another: it names a
/// file, or is one that no profile may have.
void check_portable(const Profile& profile);

}  // namespace streammill
