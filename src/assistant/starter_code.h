#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/profile.h"

namespace streammill::assistant {

/// A Python program that runs as it is. `task` is read, sql, watch or land. Without a topic, it
/// lists the topics.
std::string starter_code(const std::string& profile, BrokerType type,
                         const std::optional<std::string>& topic, std::string_view task);

}  // namespace streammill::assistant
