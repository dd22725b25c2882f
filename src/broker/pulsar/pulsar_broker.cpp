#include "broker/pulsar/pulsar_broker.h"

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/text.h"
#include "broker/pulsar/explorer.h"
#include "broker/pulsar/pulsar_groups.h"
#include "broker/pulsar/pulsar_reader.h"
#include "broker/pulsar/pulsar_writer.h"

namespace streammill {
namespace pulsar {
namespace {

using Json = nlohmann::ordered_json;

/// Only administrators may list the brokers. Names are spread over them, and looking one up
/// creates nothing.
std::size_t reach_brokers(Session& session, Call& call) {
  constexpr int samples = 16;
  const std::string name_space = session.access().name_space;
  std::vector<std::string> names;
  names.reserve(samples);
  for (int i = 0; i < samples; ++i) {
    names.push_back(full_topic_name(name_space, fmt("streammill-check-{}", i)));
  }
  const auto owners = session.owners(names, "use namespace " + in_quotes(name_space), call);
  return std::set(owners.begin(), owners.end()).size();
}

class PulsarBroker final : public Broker {
 public:
  explicit PulsarBroker(PulsarOptions options) : sessions_(std::move(options)) {}

  [[nodiscard]] Naming naming() const override { return {.text_offsets = true}; }

  ClusterCheck check(Call& call) override {
    const SessionPool::Lease session = sessions_.acquire();
    ClusterCheck cluster;
    try {
      session->retrying(lookup_patience, call,
                        [&] { cluster.brokers = reach_brokers(*session, call); });
    } catch (const Error& error) {
      // This user may yet have rights to single topics.
      if (error.code() != ErrorCode::authorization) throw;
    }
    const PulsarAccess& access = session->access();
    if (!access.admin_url.empty()) admin_.check(access, call);
    if (!access.tls.client.certificates.empty()) cluster.also_used = {ConnectionStep::sign_in};
    return cluster;
  }

  std::vector<std::string> topics(Call& call) override {
    const SessionPool::Lease session = sessions_.acquire();
    const std::string name_space = session->access().name_space;
    return list_topics(*session, name_space, call);
  }

  Json describe(const std::string& name, Call& call) override {
    const SessionPool::Lease session = sessions_.acquire();
    const Topic topic = find_topic(*session, name, call);
    Json partitions = Json::array();
    for (const Span& span : Explorer(*session, topic).spans(topic.ids(), call)) {
      partitions.push_back({{"partition", partitions.size()},
                            {"earliest_offset", span.first.text()},
                            {"end_offset", span.end.text()}});
    }
    return {{"name", name},
            {"provider", "pulsar"},
            {"partition_count", partitions.size()},
            {"provider_details",
             {{"full_name", topic.full_name},
              {"partitioned", topic.is_partitioned()},
              {"partitions", partitions}}}};
  }

  std::vector<PartitionId> partitions(const std::string& topic, Call& call) override {
    return find_topic(*sessions_.acquire(), topic, call).ids();
  }

  Retention retention(const std::string& /*topic*/, Call& /*call*/) override {
    return {.needs_group = true};
  }

  std::unique_ptr<Reader> open_reader(const ReaderOptions& options, Call& call) override {
    return pulsar::open_reader(sessions_.acquire(), admin_, options, call);
  }

  std::unique_ptr<Writer> open_writer(const std::string& topic, Call& call) override {
    return pulsar::open_writer(sessions_.acquire(), topic, call);
  }

  Groups& groups() override { return *groups_; }

 private:
  SessionPool sessions_;
  Admin admin_;
  std::unique_ptr<Groups> groups_ = make_groups(sessions_, admin_);
};

}  // namespace
}  // namespace pulsar

std::unique_ptr<Broker> make_pulsar_broker(PulsarOptions options) {
  return std::make_unique<pulsar::PulsarBroker>(std::move(options));
}

}  // namespace streammill
