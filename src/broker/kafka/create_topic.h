#pragma once

#include <optional>

#include "base/call.h"
#include "broker/kafka/connection.h"
#include "broker/topic_spec.h"

namespace streammill::kafka {

/// Returns once the topic can be used. Nothing if it was there already, which leaves it untouched.
std::optional<CreatedTopic> create_topic(Connection& connection, const TopicSpec& spec, Call& call);

}  // namespace streammill::kafka
