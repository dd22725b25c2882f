#include "broker/kafka/kafka_broker.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "broker/kafka/check_cluster.h"
#include "broker/kafka/connection_pool.h"
#include "broker/kafka/create_topic.h"
#include "broker/kafka/kafka_groups.h"
#include "broker/kafka/kafka_reader.h"
#include "broker/kafka/kafka_writer.h"
#include "broker/kafka/metadata.h"
#include "broker/kafka/offsets.h"
#include "broker/kafka/retention.h"

namespace streammill {
namespace kafka {
namespace {

using Json = nlohmann::ordered_json;

class KafkaBroker final : public Broker {
 public:
  explicit KafkaBroker(KafkaOptions options)
      : options_(std::move(options)),
        readers_(options_, reader_role()),
        followers_(options_, follower_role()),
        producers_(options_) {}

  ClusterCheck check(Call& call) override { return check_cluster(*readers_.acquire(), call); }

  std::vector<std::string> topics(Call& call) override {
    return list_topics(*readers_.acquire(), call);
  }

  Json describe(const std::string& topic, Call& call) override {
    const ConnectionPool::Lease connection = readers_.acquire();
    const TopicMetadata metadata = describe_topic(*connection, topic, call);
    // A partition without a leader has no offsets to give, and is what people come to look for.
    std::vector<PartitionId> led;
    for (const PartitionMetadata& partition : metadata.partitions) {
      if (partition.leader) led.push_back(partition.id);
    }
    const std::vector<OffsetSpan> spans = SpanLookup(*connection, topic, led).await(call);
    auto span = spans.begin();
    Json partitions = Json::array();
    for (const PartitionMetadata& partition : metadata.partitions) {
      Json row{{"partition", partition.id},      {"leader", nullptr},
               {"replicas", partition.replicas}, {"in_sync_replicas", partition.in_sync_replicas},
               {"earliest_offset", nullptr},     {"end_offset", nullptr}};
      if (partition.leader) {
        row["leader"] = *partition.leader;
        row["earliest_offset"] = span->first;
        row["end_offset"] = span->end;
        ++span;
      }
      partitions.push_back(std::move(row));
    }
    return {{"name", topic},
            {"provider", options_.provider},
            {"partition_count", partitions.size()},
            {"provider_details", {{"partitions", partitions}}}};
  }

  std::vector<PartitionId> partitions(const std::string& topic, Call& call) override {
    return describe_topic(*readers_.acquire(), topic, call).partition_ids();
  }

  Retention retention(const std::string& topic, Call& call) override {
    return {.tombstones = tombstone_retention(*readers_.acquire(), topic, call)};
  }

  std::unique_ptr<Reader> open_reader(const ReaderOptions& options, Call& call) override {
    const bool waits = options.follow && !options.is_bounded;
    return kafka::open_reader((waits ? followers_ : readers_).acquire(), options, call);
  }

  std::unique_ptr<Writer> open_writer(const std::string& topic, Call& call) override {
    return producers_.open_writer(topic, call);
  }

  std::optional<CreatedTopic> create_topic(const TopicSpec& spec, Call& call) override {
    return kafka::create_topic(*readers_.acquire(), spec, call);
  }

  Groups& groups() override { return *groups_; }

 private:
  KafkaOptions options_;
  ConnectionPool readers_;
  ConnectionPool followers_;
  Producers producers_;
  std::unique_ptr<Groups> groups_ = make_groups(readers_);
};

}  // namespace
}  // namespace kafka

std::unique_ptr<Broker> make_kafka_broker(KafkaOptions options) {
  return std::make_unique<kafka::KafkaBroker>(std::move(options));
}

}  // namespace streammill
