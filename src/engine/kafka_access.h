#pragma once

#include <filesystem>

#include "broker/kafka/kafka_broker.h"
#include "config/profile.h"

namespace streammill {

/// What a Kafka profile comes to at this moment: its secrets resolved and its certificates read.
/// Throws invalid_config, quoting no secret.
KafkaAccess kafka_access(const Profile& profile, const std::filesystem::path& home);

}  // namespace streammill
