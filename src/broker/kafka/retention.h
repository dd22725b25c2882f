#pragma once

#include <optional>
#include <string>

#include "base/call.h"
#include "broker/kafka/connection.h"

namespace streammill::kafka {

/// Nothing if the topic is not compacted, or this user may not see its settings.
std::optional<Duration> tombstone_retention(Connection& connection, const std::string& topic,
                                            Call& call);

}  // namespace streammill::kafka
