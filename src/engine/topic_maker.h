#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "broker/broker.h"

namespace streammill {

/// What a profile says about creating topics.
struct TopicPolicy {
  TopicSpec defaults;
  bool can_create = true;
  bool create_on_write = false;
  std::vector<std::string> bootstrap_topics;
};

/// Only what is given overrides the profile's defaults.
struct TopicRequest {
  std::string name;
  std::optional<int> partitions;
  std::optional<int> replication_factor;
  std::optional<std::int64_t> retention_ms;
};

/// What users are told of a creation, in Python and on the command line.
nlohmann::ordered_json to_document(const std::string& name,
                                   const std::optional<CreatedTopic>& topic);

/// The one place that decides whether and how a topic is created. Thread-safe.
class TopicMaker {
 public:
  TopicMaker(std::shared_ptr<Broker> broker, TopicPolicy policy)
      : broker_(std::move(broker)), policy_(std::move(policy)) {}

  /// Nothing if the topic was there already.
  std::optional<CreatedTopic> create(const TopicRequest& request, Call& call) const;

  /// Creates a missing topic only if the profile asks for that, whatever the broker would do.
  std::unique_ptr<Writer> open_writer(const std::string& topic, Call& call) const;

  /// Starts creating the bootstrap topics, once for each `profile` in this process. The work may
  /// outlive this object, and its failures are ignored. Call it before sharing this object.
  void start_bootstrap(const std::string& profile);

  /// Waits for that work, if it concerns `topic` or no topic is named.
  void await_bootstrap(const std::optional<std::string>& topic, Call& call) const;

 private:
  [[nodiscard]] bool is_bootstrap_topic(const std::string& topic) const;

  std::shared_ptr<Broker> broker_;
  TopicPolicy policy_;
  std::optional<std::string> bootstrap_key_;
};

}  // namespace streammill
