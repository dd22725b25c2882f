#include "broker/kafka/metadata.h"

#include <algorithm>
#include <future>
#include <span>
#include <thread>
#include <utility>

#include "base/text.h"
#include "broker/kafka/admin_request.h"
#include "broker/kafka/errors.h"
#include "broker/kafka/wait.h"
#include "broker/lookups.h"

namespace streammill::kafka {
namespace {

using MetadataHandle = Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;

struct Reply {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  MetadataHandle metadata;
};

Reply ask_blocking(rd_kafka_t* client, const std::optional<std::string>& topic) {
  const TopicHandle only(topic ? rd_kafka_topic_new(client, topic->c_str(), nullptr) : nullptr);
  if (topic && !only) return {.code = rd_kafka_last_error()};
  const rd_kafka_metadata_t* metadata = nullptr;
  const auto code = rd_kafka_metadata(client, topic ? 0 : 1, only.get(), &metadata,
                                      static_cast<int>(lookup_patience.silent.count()));
  return {.code = code, .metadata = MetadataHandle(metadata)};
}

/// The admin API would ask the controller alone, and cannot list. This call asks any broker but
/// blocks, so it runs on a thread that Ctrl-C can walk away from.
std::future<Reply> ask(const Connection& connection, const std::optional<std::string>& topic) {
  std::promise<Reply> promise;
  std::future<Reply> pending = promise.get_future();
  std::thread([promise = std::move(promise), client = connection.shared_handle(), topic]() mutable {
    Reply reply = ask_blocking(client.get(), topic);
    client.reset();  // A caller that is still waiting stays the one to close the client.
    promise.set_value(std::move(reply));
  }).detach();
  return pending;
}

/// Of one topic, or of all.
MetadataHandle fetch_metadata(const Connection& connection, const std::optional<std::string>& topic,
                              Wait& wait) {
  for (;; wait.back_off()) {
    std::future<Reply> pending = ask(connection, topic);
    while (pending.wait_for(Call::wait_slice) != std::future_status::ready) wait.check();
    Reply reply = pending.get();
    if (reply.code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      wait.answered();
      return std::move(reply.metadata);
    }
    if (!is_transient(reply.code)) throw request_error(reply.code, "look up topics");
  }
}

template <class T>
std::span<T> items(T* first, int count) {
  return {first, static_cast<std::size_t>(count)};
}

bool is_internal(std::string_view topic) {
  return topic == "__consumer_offsets" || topic == "__transaction_state" ||
         topic == "__share_group_state";
}

TopicMetadata to_metadata(const rd_kafka_metadata_topic_t& topic) {
  TopicMetadata metadata;
  for (const auto& partition : items(topic.partitions, topic.partition_cnt)) {
    const auto replicas = items(partition.replicas, partition.replica_cnt);
    const auto in_sync = items(partition.isrs, partition.isr_cnt);
    metadata.partitions.push_back(
        {.id = partition.id,
         .leader = partition.leader >= 0 ? std::optional(partition.leader) : std::nullopt,
         .replicas = {replicas.begin(), replicas.end()},
         .in_sync_replicas = {in_sync.begin(), in_sync.end()}});
  }
  std::ranges::sort(metadata.partitions, {}, &PartitionMetadata::id);
  return metadata;
}

}  // namespace

std::vector<PartitionId> TopicMetadata::partition_ids() const {
  std::vector<PartitionId> ids;
  ids.reserve(partitions.size());
  for (const PartitionMetadata& partition : partitions) ids.push_back(partition.id);
  return ids;
}

void check_topic_name(const std::string& topic) {
  constexpr std::size_t longest = 249;
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  if (topic.empty() || topic.size() > longest || topic == "." || topic == ".." ||
      topic.find_first_not_of(allowed) != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} cannot be a Kafka topic. A name has 1 to {} letters, digits, '.', '_' "
                    "or '-'.",
                    in_quotes(topic), longest));
  }
}

std::vector<int> list_brokers(Connection& connection, Call& call) {
  Wait wait(connection, call, lookup_patience);
  const MetadataHandle metadata = fetch_metadata(connection, std::nullopt, wait);
  std::vector<int> ids;
  for (const auto& broker : items(metadata->brokers, metadata->broker_cnt))
    ids.push_back(broker.id);
  return ids;
}

std::vector<std::string> list_topics(Connection& connection, Call& call) {
  Wait wait(connection, call, lookup_patience);
  const MetadataHandle metadata = fetch_metadata(connection, std::nullopt, wait);
  std::vector<std::string> names;
  for (const auto& topic : items(metadata->topics, metadata->topic_cnt)) {
    if (!is_internal(topic.topic)) names.emplace_back(topic.topic);
  }
  std::ranges::sort(names);
  return names;
}

std::optional<TopicMetadata> find_topic(Connection& connection, const std::string& topic,
                                        Call& call) {
  check_topic_name(topic);
  const std::string action = "read topic " + in_quotes(topic);
  for (Wait wait(connection, call, lookup_patience);; wait.back_off()) {
    const MetadataHandle metadata = fetch_metadata(connection, topic, wait);
    if (metadata->topic_cnt == 0) return std::nullopt;
    const rd_kafka_resp_err_t code = metadata->topics->err;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return to_metadata(*metadata->topics);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
    if (!is_transient(code)) throw request_error(code, action);
    wait.refused(code, action);
  }
}

TopicMetadata describe_topic(Connection& connection, const std::string& topic, Call& call) {
  if (auto found = find_topic(connection, topic, call)) return std::move(*found);
  const std::vector<std::string> known = list_topics(connection, call);
  // A topic created a moment ago may have reached this broker between the two questions.
  if (std::ranges::binary_search(known, topic)) {
    if (auto found = find_topic(connection, topic, call)) return std::move(*found);
  }
  throw no_such_topic(topic, connection.address(), known);
}

std::string topic_id(Connection& connection, const std::string& topic, Call& call) {
  AdminRequest request(
      connection, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS,
      [&topic](auto* client, auto* options, auto* queue) {
        const char* name = topic.c_str();
        const Handle<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> topics(
            rd_kafka_TopicCollection_of_topic_names(&name, 1));
        rd_kafka_DescribeTopics(client, topics.get(), options, queue);
      });
  Wait wait(connection, call, lookup_patience);
  const EventHandle reply = request.await(wait, "describe topic " + in_quotes(topic));
  std::size_t count = 0;
  const auto** described = rd_kafka_DescribeTopics_result_topics(
      rd_kafka_event_DescribeTopics_result(reply.get()), &count);
  if (count == 0) return "";
  const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(*described);
  const std::int64_t high = rd_kafka_Uuid_most_significant_bits(id);
  const std::int64_t low = rd_kafka_Uuid_least_significant_bits(id);
  if (high == 0 && low == 0) return "";
  return fmt("{:016x}{:016x}", static_cast<std::uint64_t>(high), static_cast<std::uint64_t>(low));
}

}  // namespace streammill::kafka
