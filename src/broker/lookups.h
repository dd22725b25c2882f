#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "broker/broker.h"

namespace streammill {

/// The error for a topic that is not among those `known`, suggesting near names.
Error no_such_topic(std::string_view topic, std::string_view address,
                    std::span<const std::string> known);

/// The error for stored bytes that are no position of this broker's.
Error foreign_position(std::string_view topic);

/// The error for a group that others are reading as.
Error live_members(std::string_view group);

class HttpFailure;
ConnectionFailure as_connection_failure(const HttpFailure& failure);

/// Those of the ascending `existing` that the options ask for. Throws if they name another.
std::vector<PartitionId> choose_partitions(std::vector<PartitionId> existing,
                                           const ReaderOptions& options);

}  // namespace streammill
