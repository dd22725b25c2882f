#pragma once

#include <filesystem>

#include "broker/nats/access.h"
#include "config/profile.h"

namespace streammill {

/// What a NATS profile comes to at this moment: its secrets resolved and its certificates read.
/// Throws invalid_config, quoting no secret.
NatsAccess nats_access(const Profile& profile, const std::filesystem::path& home);

}  // namespace streammill
