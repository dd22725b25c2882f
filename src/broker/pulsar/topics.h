#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "broker/pulsar/session.h"

namespace streammill::pulsar {

struct Topic {
  /// As the user gave it.
  std::string name;
  /// persistent://tenant/namespace/topic
  std::string full_name;
  /// The full name of each partition. A plain topic has only its own.
  std::vector<std::string> partitions;

  [[nodiscard]] bool is_partitioned() const { return partitions.front() != full_name; }
  [[nodiscard]] std::vector<PartitionId> ids() const;
  /// Throws invalid_argument if there is no such partition.
  [[nodiscard]] const std::string& partition(PartitionId id) const;
  /// Throws foreign_position.
  [[nodiscard]] Place place_of(const Position& position) const;
};

/// Throws no_such_topic, and creates nothing.
Topic find_topic(Session& session, const std::string& name, Call& call);

/// The bare names in a namespace, sorted, with a partitioned topic once and none of Pulsar's own.
std::vector<std::string> list_topics(Session& session, const std::string& name_space, Call& call);

std::string full_topic_name(std::string_view name_space, std::string_view bare);

/// Whether it is tenant/namespace, in the characters that Pulsar allows.
[[nodiscard]] bool is_namespace(std::string_view text);

}  // namespace streammill::pulsar
