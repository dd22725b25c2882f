#pragma once

#include <filesystem>

#include "broker/pulsar/pulsar_broker.h"
#include "config/profile.h"

namespace streammill {

/// Resolves the profile's secrets and reads its certificates. Errors quote no secret.
PulsarAccess pulsar_access(const Profile& profile, const std::filesystem::path& home);

}  // namespace streammill
