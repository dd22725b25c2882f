#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "broker/kafka/connection.h"
#include "message/position.h"

namespace streammill::kafka {

struct PartitionMetadata {
  PartitionId id = 0;
  std::optional<int> leader;
  std::vector<int> replicas;
  std::vector<int> in_sync_replicas;
};

struct TopicMetadata {
  /// Ascending.
  std::vector<PartitionMetadata> partitions;

  [[nodiscard]] std::vector<PartitionId> partition_ids() const;
};

/// Throws invalid_argument for a name that Kafka does not allow.
void check_topic_name(const std::string& topic);

/// Their ids.
std::vector<int> list_brokers(Connection& connection, Call& call);

/// Sorted, without internal topics.
std::vector<std::string> list_topics(Connection& connection, Call& call);

/// Nothing if there is no such topic. Never creates it.
std::optional<TopicMetadata> find_topic(Connection& connection, const std::string& topic,
                                        Call& call);

/// Like find_topic, but throws topic_not_found, suggesting near names.
TopicMetadata describe_topic(Connection& connection, const std::string& topic, Call& call);

/// Empty from a broker that has no ids for topics.
std::string topic_id(Connection& connection, const std::string& topic, Call& call);

}  // namespace streammill::kafka
