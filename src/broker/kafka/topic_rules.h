#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "base/call.h"
#include "broker/kafka/connection.h"
#include "message/batch.h"

namespace streammill::kafka {

/// What a topic's configuration demands of writers.
struct TopicRules {
  /// For a batch of records as it is sent, so after compression.
  std::optional<std::size_t> max_batch_bytes;
  bool needs_keys = false;
  bool stamps_on_arrival = false;
  std::size_t min_in_sync_replicas = 1;
};

/// The defaults above if the cluster will not say, as to a user who may only write. `brokers` are
/// asked in place of the controller, each if those before it are slow, as one may be dead.
TopicRules rules_of(Connection& connection, const std::string& topic, std::span<const int> brokers,
                    Call& call);

/// The size of an uncompressed batch that holds only this message.
std::size_t batch_bytes_of(const MessageFields& message);

}  // namespace streammill::kafka
