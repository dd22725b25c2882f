#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/call.h"
#include "broker/broker.h"
#include "config/profile.h"
#include "engine/topic_maker.h"
#include "engine/write.h"
#include "land/status.h"
#include "read/read.h"
#include "read/stream.h"
#include "watch/analysis.h"

namespace streammill {

class FollowStream;
namespace land {
struct PipelineSpec;
}

/// What the command line and Python both call. Thread-safe, and usable after a fork.
class Client {
 public:
  /// `target` is a saved profile, or a URL such as kafka://host:9092. Opens no connection.
  explicit Client(const std::string& target);
  /// For a profile that is not saved. Messages call it `target`.
  Client(std::string target, const Profile& profile);

  std::vector<std::string> topics(Call& call);
  nlohmann::ordered_json describe(const std::string& topic, Call& call);
  ReadResult read(const ReadOptions& options, Call& call);
  /// Moves a group past the rows of a read.
  void commit(const GroupCommit& commit, Call& call);
  /// The stream must not outlive the client.
  std::unique_ptr<BatchStream> scan(const ReadOptions& options, const Call::Options& call);
  /// The stream must not outlive the client.
  std::unique_ptr<FollowStream> follow(const ReadOptions& options,
                                       const std::optional<std::string>& position, Call& call);
  ReadResult sql(const std::string& statement, const ReadOptions& options, Call& call);
  std::shared_ptr<arrow::Table> groups(const std::string& topic, Call& call);
  WriteResult write(const arrow::Table& table, const WriteOptions& options, Call& call);
  /// Runs until the spec's end, or until the controls finish it. It waits out outages, for as long
  /// as the call's timeout allows.
  land::Status land(land::PipelineSpec spec, const land::Controls& controls, Call& call);
  /// For a watch::Hub, which may outlive the client.
  [[nodiscard]] watch::Cluster cluster() const { return {broker_, registry_}; }
  /// Nothing if the topic was there already.
  std::optional<CreatedTopic> create_topic(const TopicRequest& request, Call& call);

  /// Starts creating the profile's bootstrap topics in the background, as a session does once.
  /// Call it before sharing the client.
  void start_bootstrap();

 private:
  [[nodiscard]] ReadOptions with_registry(ReadOptions options) const;

  std::string target_;
  std::shared_ptr<Broker> broker_;
  TopicMaker topic_maker_;
  /// Null if the profile names none.
  std::shared_ptr<Registry> registry_;
};

}  // namespace streammill
