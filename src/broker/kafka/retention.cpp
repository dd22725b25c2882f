#include "broker/kafka/retention.h"

#include <cstdlib>
#include <map>
#include <span>

#include "base/text.h"
#include "broker/kafka/admin_request.h"
#include "broker/kafka/metadata.h"

namespace streammill::kafka {
namespace {

std::map<std::string, std::string> settings_of(Connection& connection, const std::string& topic,
                                               Call& call) {
  AdminRequest request(
      connection, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS,
      [&topic](auto* client, auto* options, auto* queue) {
        const Handle<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> owned(
            rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
        rd_kafka_ConfigResource_t* resource = owned.get();
        rd_kafka_DescribeConfigs(client, &resource, 1, options, queue);
      });
  Wait wait(connection, call, lookup_patience);
  const EventHandle reply = request.await(wait, "see the settings of topic " + in_quotes(topic));
  std::size_t count = 0;
  const auto** resources = rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(reply.get()), &count);
  if (count == 0) return {};
  const auto** entries = rd_kafka_ConfigResource_configs(*resources, &count);
  std::map<std::string, std::string> settings;
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (const char* value = rd_kafka_ConfigEntry_value(entry)) {
      settings[rd_kafka_ConfigEntry_name(entry)] = value;
    }
  }
  return settings;
}

}  // namespace

std::optional<Duration> tombstone_retention(Connection& connection, const std::string& topic,
                                            Call& call) {
  describe_topic(connection, topic, call);
  std::map<std::string, std::string> settings;
  try {
    settings = settings_of(connection, topic, call);
  } catch (const Error& error) {
    // Reading needs neither this request nor the right to it.
    if (error.code() != ErrorCode::broker && error.code() != ErrorCode::authorization) throw;
  }
  const auto kept = settings.find("delete.retention.ms");
  if (kept == settings.end() || settings["cleanup.policy"].find("compact") == std::string::npos) {
    return std::nullopt;
  }
  return Duration(std::strtoll(kept->second.c_str(), nullptr, 10));
}

}  // namespace streammill::kafka
