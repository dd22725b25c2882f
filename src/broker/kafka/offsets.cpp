#include "broker/kafka/offsets.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "broker/kafka/errors.h"

namespace streammill::kafka {
namespace {

AdminRequest::Send sender(const std::string& topic, const std::vector<OffsetQuery>& queries,
                          rd_kafka_IsolationLevel_t isolation) {
  return [topic, queries, isolation](auto* client, auto* options, auto* queue) {
    const PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(queries.size())));
    for (const OffsetQuery& query : queries) {
      rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), query.partition)->offset =
          query.time;
    }
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_isolation_level(options, isolation));
    rd_kafka_ListOffsets(client, list.get(), options, queue);
  };
}

std::vector<OffsetQuery> ask_each(std::span<const PartitionId> partitions, std::int64_t time) {
  std::vector<OffsetQuery> queries;
  queries.reserve(partitions.size());
  for (const PartitionId id : partitions) queries.push_back({.partition = id, .time = time});
  return queries;
}

}  // namespace

// Big-endian, so that positions sort as offsets do.
Position to_position(std::int64_t offset) {
  Position position;
  for (unsigned shift = 64; shift > 0; shift -= 8) {
    position.bytes += static_cast<char>(static_cast<std::uint64_t>(offset) >> (shift - 8));
  }
  return position;
}

std::int64_t to_offset(const Position& position) {
  std::uint64_t offset = 0;
  for (const char byte : position.bytes) offset = (offset << 8U) | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(offset);
}

OffsetLookup::OffsetLookup(Connection& connection, std::string topic,
                           std::vector<OffsetQuery> queries, rd_kafka_IsolationLevel_t isolation)
    : connection_(&connection),
      topic_(std::move(topic)),
      queries_(std::move(queries)),
      request_(connection, RD_KAFKA_ADMIN_OP_LISTOFFSETS, sender(topic_, queries_, isolation)) {}

std::vector<std::int64_t> OffsetLookup::await(Call& call) {
  const std::string action = "read topic " + in_quotes(topic_);
  for (Wait wait(*connection_, call, lookup_patience);; request_.retry(wait)) {
    const EventHandle reply = request_.await(wait, action);
    std::size_t count = 0;
    const auto** infos =
        rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(reply.get()), &count);
    std::map<PartitionId, std::int64_t> answers;
    for (const auto* info : std::span(infos, count)) {
      const auto* answer = rd_kafka_ListOffsetsResultInfo_topic_partition(info);
      if (answer->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        // librdkafka leaves this, and no error, where its request to the leader failed.
        if (answer->offset == RD_KAFKA_OFFSET_INVALID) continue;
        answers[answer->partition] = answer->offset;
      } else if (is_transient(answer->err) ||
                 answer->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        wait.refused(answer->err,
                     fmt("read partition {} of topic {}", answer->partition, in_quotes(topic_)));
      } else {
        throw request_error(answer->err, action);
      }
    }
    if (answers.size() < queries_.size()) continue;
    std::vector<std::int64_t> offsets;
    offsets.reserve(queries_.size());
    for (const OffsetQuery& query : queries_) offsets.push_back(answers.at(query.partition));
    return offsets;
  }
}

SpanLookup::SpanLookup(Connection& connection, const std::string& topic,
                       std::vector<PartitionId> partitions)
    : topic_(topic),
      partitions_(std::move(partitions)),
      earliest_(connection, topic, ask_each(partitions_, RD_KAFKA_OFFSET_SPEC_EARLIEST)),
      latest_(connection, topic, ask_each(partitions_, RD_KAFKA_OFFSET_SPEC_LATEST)) {}

std::vector<OffsetSpan> SpanLookup::await(Call& call) {
  const std::vector<std::int64_t> firsts = earliest_.await(call);
  const std::vector<std::int64_t> ends = latest_.await(call);
  std::vector<OffsetSpan> spans;
  spans.reserve(partitions_.size());
  for (std::size_t i = 0; i < partitions_.size(); ++i) {
    if (firsts[i] < 0 || ends[i] < 0) {
      throw request_error(RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE,
                          fmt("read partition {} of topic {}", partitions_[i], in_quotes(topic_)));
    }
    spans.push_back({.first = firsts[i], .end = std::max(firsts[i], ends[i])});
  }
  return spans;
}

}  // namespace streammill::kafka
