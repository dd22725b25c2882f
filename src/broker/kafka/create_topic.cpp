#include "broker/kafka/create_topic.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "broker/kafka/admin_request.h"
#include "broker/kafka/errors.h"
#include "broker/kafka/metadata.h"

namespace streammill::kafka {
namespace {

constexpr int brokers_default = -1;

struct Answer {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string reason;
};

std::string action_of(const TopicSpec& spec) { return "create topic " + in_quotes(spec.name); }

Answer ask(Connection& connection, const TopicSpec& spec, int replicas, Call& call) {
  std::array<char, 256> fault{};
  const Handle<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(rd_kafka_NewTopic_new(
      spec.name.c_str(), spec.partitions, replicas, fault.data(), fault.size()));
  if (!topic) {
    throw Error(ErrorCode::invalid_argument, fmt("cannot {}: {}.", action_of(spec), fault.data()));
  }
  rd_kafka_NewTopic_set_config(topic.get(), "retention.ms",
                               std::to_string(spec.retention.count()).c_str());
  AdminRequest request(connection, RD_KAFKA_ADMIN_OP_CREATETOPICS,
                       [&topic](rd_kafka_t* client, auto* options, rd_kafka_queue_t* replies) {
                         rd_kafka_NewTopic_t* only = topic.get();
                         rd_kafka_CreateTopics(client, &only, 1, options, replies);
                       });
  for (Wait wait(connection, call, transfer_patience);; request.retry(wait)) {
    const EventHandle reply = request.await(wait, action_of(spec));
    std::size_t count = 0;
    const rd_kafka_topic_result_t* result = *rd_kafka_CreateTopics_result_topics(
        rd_kafka_event_CreateTopics_result(reply.get()), &count);
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (!is_transient(code) && code != RD_KAFKA_RESP_ERR_NOT_CONTROLLER) {
      const char* reason = rd_kafka_topic_result_error_string(result);
      return {.code = code, .reason = reason == nullptr ? rd_kafka_err2str(code) : reason};
    }
    wait.refused(code, action_of(spec));
  }
}

/// Managed clusters that insist on a replication factor say so with any of these.
bool objects_to_settings(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR ||
         code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_INVALID_CONFIG ||
         code == RD_KAFKA_RESP_ERR_INVALID_REQUEST;
}

Error refusal(const TopicSpec& spec, const Answer& answer) {
  Error error = request_error(answer.code, action_of(spec));
  if (error.code() == ErrorCode::authorization) return error;
  return {ErrorCode::broker,
          fmt("the broker refused to {} ({}). Change its name, partitions, replication factor or "
              "retention to suit.",
              action_of(spec), printable(answer.reason))};
}

/// The controller answers before the brokers have heard.
CreatedTopic await_leaders(Connection& connection, const TopicSpec& spec, Call& call) {
  for (Wait wait(connection, call, transfer_patience);; wait.back_off()) {
    const auto topic = find_topic(connection, spec.name, call);
    const auto is_led = [](const PartitionMetadata& each) { return each.leader.has_value(); };
    if (topic && !topic->partitions.empty() && std::ranges::all_of(topic->partitions, is_led)) {
      return {.partitions = static_cast<int>(topic->partitions.size()),
              .replication_factor = static_cast<int>(topic->partitions.front().replicas.size())};
    }
    wait.refused(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, action_of(spec));
  }
}

}  // namespace

std::optional<CreatedTopic> create_topic(Connection& connection, const TopicSpec& spec,
                                         Call& call) {
  // Looking first serves a user who may use the topic but not create it.
  if (find_topic(connection, spec.name, call)) return std::nullopt;
  Answer answer = ask(connection, spec, spec.replication_factor.value_or(1), call);
  if (!spec.replication_factor && objects_to_settings(answer.code)) {
    answer = ask(connection, spec, brokers_default, call);
  }
  const bool created = answer.code == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (!created && answer.code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
    throw refusal(spec, answer);
  }
  const CreatedTopic topic = await_leaders(connection, spec, call);
  return created ? std::optional(topic) : std::nullopt;
}

}  // namespace streammill::kafka
