#include "broker/kafka/topic_rules.h"

#include <bit>
#include <cstdlib>
#include <deque>
#include <span>
#include <string_view>

#include "base/text.h"
#include "broker/kafka/admin_request.h"

namespace streammill::kafka {
namespace {

TopicRules to_rules(const rd_kafka_ConfigResource_t* resource) {
  TopicRules rules;
  std::size_t count = 0;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(resource, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const std::string_view name = rd_kafka_ConfigEntry_name(entry);
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value == nullptr) continue;
    const std::size_t number = std::strtoul(value, nullptr, 10);
    if (name == "max.message.bytes" && number > 0) {
      rules.max_batch_bytes = number;
    } else if (name == "min.insync.replicas") {
      rules.min_in_sync_replicas = number;
    } else if (name == "cleanup.policy") {
      rules.needs_keys = std::string_view(value).find("compact") != std::string_view::npos;
    } else if (name == "message.timestamp.type") {
      rules.stamps_on_arrival = std::string_view(value) == "LogAppendTime";
    }
  }
  return rules;
}

/// A count takes seven bits a byte, after one bit for its sign.
std::size_t varint_bytes(std::size_t count) { return (std::bit_width(count) / 7) + 1; }

std::size_t with_length(std::size_t size) { return varint_bytes(size) + size; }

}  // namespace

TopicRules rules_of(Connection& connection, const std::string& topic, std::span<const int> brokers,
                    Call& call) {
  const Handle<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  std::deque<AdminRequest> requests;
  const auto ask = [&](int broker) {
    requests.emplace_back(
        connection, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS,
        [&resource, broker](rd_kafka_t* client, auto* options, rd_kafka_queue_t* replies) {
          rd_kafka_AdminOptions_set_broker(options, broker, nullptr, 0);
          rd_kafka_ConfigResource_t* only = resource.get();
          rd_kafka_DescribeConfigs(client, &only, 1, options, replies);
        });
  };
  Wait wait(connection, call, lookup_patience);
  try {
    EventHandle reply;
    for (std::size_t turn = 0; !reply; ++turn) {
      if (turn < brokers.size()) ask(brokers[turn]);
      reply =
          requests[turn % requests.size()].await_briefly(wait, "look up topic " + in_quotes(topic));
    }
    std::size_t count = 0;
    const rd_kafka_ConfigResource_t** results = rd_kafka_DescribeConfigs_result_resources(
        rd_kafka_event_DescribeConfigs_result(reply.get()), &count);
    return count == 0 ? TopicRules() : to_rules(*results);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::broker && error.code() != ErrorCode::authorization) throw;
    return {};
  }
}

std::size_t batch_bytes_of(const MessageFields& message) {
  constexpr std::size_t batch_header = 61;
  constexpr std::size_t attributes_and_deltas = 3;
  std::size_t record = attributes_and_deltas + with_length(message.key.value_or("").size()) +
                       with_length(message.value.value_or("").size()) +
                       varint_bytes(message.headers.size());
  for (const Header& header : message.headers) {
    record += with_length(header.name.size()) + with_length(header.value.value_or("").size());
  }
  return batch_header + with_length(record);
}

}  // namespace streammill::kafka
