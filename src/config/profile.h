#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace streammill {

enum class BrokerType : std::uint8_t { kafka, redpanda, pulsar, nats, kinesis };

std::string_view name_of(BrokerType type);
/// Throws invalid_config, listing the types.
BrokerType parse_broker_type(std::string_view text);
[[nodiscard]] bool speaks_kafka(BrokerType type);

/// For the topics that streammill creates.
struct TopicDefaults {
  int partitions = 1;
  /// Empty unless the user set it: the built-in 1 may give way to the broker's, theirs may not.
  std::optional<int> replication_factor;
  /// -1 ms keeps messages for ever.
  Duration retention = std::chrono::days(7);
};

struct ProducerDefaults {
  /// none, gzip, snappy, lz4 or zstd.
  std::string compression = "none";
  /// all, 1 or 0.
  std::string acks = "all";
  bool auto_create_on_write = false;
};

/// Open-ended groups of settings. A member's field is named "GROUP.its.own.name".
constexpr std::string_view client_settings_group = "client_settings";
constexpr std::string_view registry_settings_group = "schema_registry_settings";

struct Handover;

/// How to reach one cluster, as checked by parse_profile.
struct Profile {
  BrokerType type = BrokerType::kafka;
  /// Only what was set, under the names of profile_fields.h. Lists are joined by commas.
  /// A value may be a reference to a secret, such as sm:NAME.
  std::map<std::string, std::string, std::less<>> fields;
  /// Only if it came from a server. This machine's secrets and files then count for nothing.
  std::shared_ptr<const Handover> handover;

  [[nodiscard]] bool has(std::string_view field) const { return fields.contains(field); }
  /// "" if it is not set.
  [[nodiscard]] std::string get(std::string_view field) const;
  /// The members of one group, under their own names.
  [[nodiscard]] std::map<std::string, std::string> group(std::string_view name) const;

  [[nodiscard]] TopicDefaults topic_defaults() const;
  [[nodiscard]] ProducerDefaults producer_defaults() const;
  [[nodiscard]] std::vector<std::string> bootstrap_topics() const;
  /// Whether assistants may be shown what its messages hold.
  [[nodiscard]] bool assistant_samples() const { return get("assistant_samples") != "false"; }
  /// Where the cluster is, for people to read.
  [[nodiscard]] std::string address() const;

  bool operator==(const Profile&) const = default;
};

/// The form that parse_profile reads back unchanged.
nlohmann::ordered_json to_document(const Profile& profile);

}  // namespace streammill
