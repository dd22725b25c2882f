#include "broker/nats/nats_broker.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "broker/nats/nats_groups.h"
#include "broker/nats/nats_writer.h"
#include "broker/nats/stream_reader.h"
#include "broker/nats/subject_reader.h"

namespace streammill {
namespace nats {
namespace {

using Json = nlohmann::ordered_json;

class NatsBroker final : public Broker {
 public:
  explicit NatsBroker(NatsOptions options) : pool_(std::move(options)) {}

  ClusterCheck check(Call& call) override { return pool_.check(call); }

  std::vector<std::string> topics(Call& call) override {
    Session session(pool_);
    return stream_names(session, "", call);
  }

  Json describe(const std::string& name, Call& call) override {
    Session session(pool_);
    const StoredTopic topic = require_topic(session, name, call);
    const Stream& stream = topic.stream;
    const Json partition{
        {"partition", 0}, {"earliest_offset", stream.first}, {"end_offset", stream.end}};
    const Json details{{"stream", stream.name},
                       {"subjects", stream.subjects()},
                       {"retention", stream.info.text("config.retention")},
                       {"storage", stream.info.text("config.storage")},
                       {"replicas", stream.info.number("config.num_replicas")},
                       {"stream_messages", stream.info.number("state.messages")},
                       {"stream_bytes", stream.info.number("state.bytes")},
                       {"partitions", Json::array({partition})}};
    return {{"name", name},
            {"provider", "nats"},
            {"partition_count", 1},
            {"provider_details", details}};
  }

  /// A subject that no stream stores has it too.
  std::vector<PartitionId> partitions(const std::string& topic, Call& /*call*/) override {
    check_topic_name(topic);
    return {0};
  }

  /// Refuses a subject that no stream stores, which nobody can come back to.
  Retention retention(const std::string& topic, Call& call) override {
    Session session(pool_);
    require_topic(session, topic, call);
    return {};
  }

  std::unique_ptr<Reader> open_reader(const ReaderOptions& options, Call& call) override {
    if (std::optional<StoredTopic> topic = look_up(options, call)) {
      return open_stream_reader(pool_, std::move(*topic), options);
    }
    return open_subject_reader(pool_, options, call);
  }

  std::unique_ptr<Writer> open_writer(const std::string& topic, Call& call) override {
    Session session(pool_);
    return nats::open_writer(pool_, find_destination(session, topic, call));
  }

  Groups& groups() override { return *groups_; }

 private:
  /// Nothing for a follower of a subject that no stream stores.
  std::optional<StoredTopic> look_up(const ReaderOptions& options, Call& call) {
    Session session(pool_);
    if (!options.follow) return require_topic(session, options.topic, call);
    try {
      return find_topic(session, options.topic, call);
    } catch (const NoJetStream&) {
      return std::nullopt;
    }
  }

  Pool pool_;
  std::unique_ptr<Groups> groups_ = make_groups(pool_);
};

}  // namespace
}  // namespace nats

std::unique_ptr<Broker> make_nats_broker(NatsOptions options) {
  return std::make_unique<nats::NatsBroker>(std::move(options));
}

}  // namespace streammill
