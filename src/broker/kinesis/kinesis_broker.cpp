#include "broker/kinesis/kinesis_broker.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "broker/kinesis/api.h"
#include "broker/kinesis/kinesis_groups.h"
#include "broker/kinesis/kinesis_reader.h"
#include "broker/kinesis/kinesis_writer.h"
#include "broker/lookups.h"

namespace streammill {
namespace kinesis {
namespace {

using Json = nlohmann::ordered_json;

class KinesisBroker final : public Broker {
 public:
  explicit KinesisBroker(KinesisOptions options)
      : api_(options), groups_(make_groups(api_, std::move(options.home))) {}

  [[nodiscard]] Naming naming() const override { return kinesis::naming; }

  ClusterCheck check(Call& call) override {
    try {
      api_.ask("ListStreams", {{"Limit", 1}}, {.unreachable = {}}, call);
    } catch (const HttpFailure& failure) {
      throw as_connection_failure(failure);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::authentication) {
        throw ConnectionFailure(error.code(), ConnectionStep::sign_in, error.what());
      }
      // Someone who may not list streams has still signed in.
      if (error.code() != ErrorCode::authorization) throw;
    }
    return {};
  }

  std::vector<std::string> topics(Call& call) override { return api_.streams(call); }

  Json describe(const std::string& topic, Call& call) override {
    const Stream stream = api_.stream(topic, call);
    Json partitions = Json::array();
    for (const Shard& shard : api_.shards(topic, call)) {
      Json parents = Json::array();
      for (const PartitionId parent : shard.parents) {
        parents.push_back(naming().partition_name(parent));
      }
      partitions.push_back({{"partition", naming().partition_name(shard.id)},
                            {"state", shard.closed ? "closed" : "open"},
                            {"parents", parents},
                            {"first_hash_key", shard.first_hash_key},
                            {"last_hash_key", shard.last_hash_key}});
    }
    return {{"name", topic},
            {"provider", "kinesis"},
            {"partition_count", partitions.size()},
            {"provider_details",
             {{"arn", stream.arn},
              {"status", stream.status},
              {"retention_hours", std::chrono::floor<std::chrono::hours>(stream.retention).count()},
              {"partitions", partitions}}}};
  }

  std::vector<PartitionId> partitions(const std::string& topic, Call& call) override {
    std::vector<PartitionId> ids;
    for (const Shard& shard : api_.shards(topic, call)) ids.push_back(shard.id);
    return ids;
  }

  std::unique_ptr<Reader> open_reader(const ReaderOptions& options, Call& call) override {
    return kinesis::open_reader(api_, options, call);
  }

  std::unique_ptr<Writer> open_writer(const std::string& topic, Call& call) override {
    return kinesis::open_writer(api_, topic, call);
  }

  Groups& groups() override { return *groups_; }

 private:
  Api api_;
  std::unique_ptr<Groups> groups_;
};

}  // namespace
}  // namespace kinesis

std::unique_ptr<Broker> make_kinesis_broker(KinesisOptions options) {
  return std::make_unique<kinesis::KinesisBroker>(std::move(options));
}

}  // namespace streammill
