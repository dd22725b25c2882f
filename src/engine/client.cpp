#include "engine/client.h"

#include <nlohmann/json.hpp>

#include "engine/connect.h"
#include "engine/lag_table.h"
#include "engine/lake_access.h"
#include "engine/registry_access.h"
#include "land/run.h"
#include "read/follow.h"
#include "read/query.h"

namespace streammill {

Client::Client(const std::string& target) : Client(target, find_profile(target)) {}

Client::Client(std::string target, const Profile& profile)
    : target_(std::move(target)),
      broker_(connect(profile)),
      topic_maker_(broker_, topic_policy(profile)),
      registry_(open_registry(profile)) {}

ReadOptions Client::with_registry(ReadOptions options) const {
  options.decode.registry = registry_;
  return options;
}

std::vector<std::string> Client::topics(Call& call) {
  topic_maker_.await_bootstrap(std::nullopt, call);
  return broker_->topics(call);
}

nlohmann::ordered_json Client::describe(const std::string& topic, Call& call) {
  topic_maker_.await_bootstrap(topic, call);
  return broker_->describe(topic, call);
}

ReadResult Client::read(const ReadOptions& options, Call& call) {
  topic_maker_.await_bootstrap(options.selection.topic, call);
  return streammill::read(*broker_, with_registry(options), call);
}

void Client::commit(const GroupCommit& commit, Call& call) {
  streammill::commit(*broker_, commit, call);
}

std::unique_ptr<BatchStream> Client::scan(const ReadOptions& options, const Call::Options& call) {
  Call waiting(call);
  topic_maker_.await_bootstrap(options.selection.topic, waiting);
  return std::make_unique<BatchStream>(*broker_, with_registry(options), call);
}

std::unique_ptr<FollowStream> Client::follow(const ReadOptions& options,
                                             const std::optional<std::string>& position,
                                             Call& call) {
  topic_maker_.await_bootstrap(options.selection.topic, call);
  return std::make_unique<FollowStream>(*broker_, with_registry(options), position, call);
}

ReadResult Client::sql(const std::string& statement, const ReadOptions& options, Call& call) {
  topic_maker_.await_bootstrap(std::nullopt, call);
  return query(*broker_, statement, with_registry(options), call);
}

std::shared_ptr<arrow::Table> Client::groups(const std::string& topic, Call& call) {
  topic_maker_.await_bootstrap(topic, call);
  return lag_table(broker_->groups().lags(topic, call), broker_->naming());
}

WriteResult Client::write(const arrow::Table& table, const WriteOptions& options, Call& call) {
  const auto open_writer = [&] { return topic_maker_.open_writer(options.topic, call); };
  return streammill::write(table, options, registry_.get(), open_writer, call);
}

land::Status Client::land(land::PipelineSpec spec, const land::Controls& controls, Call& call) {
  topic_maker_.await_bootstrap(spec.topic, call);
  spec.decode.registry = registry_;
  return land::run(*broker_, open_lake(), std::move(spec), controls, call);
}

std::optional<CreatedTopic> Client::create_topic(const TopicRequest& request, Call& call) {
  topic_maker_.await_bootstrap(request.name, call);
  return topic_maker_.create(request, call);
}

void Client::start_bootstrap() { topic_maker_.start_bootstrap(target_); }

}  // namespace streammill
