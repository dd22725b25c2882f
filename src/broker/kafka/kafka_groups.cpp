#include "broker/kafka/kafka_groups.h"

#include <algorithm>
#include <deque>
#include <map>
#include <span>

#include "base/text.h"
#include "broker/kafka/errors.h"
#include "broker/kafka/metadata.h"
#include "broker/kafka/offsets.h"
#include "broker/lookups.h"

namespace streammill::kafka {
namespace {

/// Sending a request to each of thousands of groups at once would time the last ones out.
constexpr std::size_t requests_at_once = 50;

struct Membership {
  std::string state = "empty";
  std::int32_t members = 0;
};

std::string using_group(const std::string& group) { return "use group " + in_quotes(group); }

/// Whether the reply was free of errors. Throws unless another try may do better.
bool succeeded(rd_kafka_resp_err_t code, const std::string& group, Wait& wait) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return true;
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
      code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS) {
    throw live_members(group);
  }
  if (!is_transient(code) && code != RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT) {
    throw request_error(code, using_group(group));
  }
  wait.refused(code, using_group(group));
  return false;
}

std::span<const rd_kafka_topic_partition_t> entries_of(const rd_kafka_group_result_t* result) {
  const auto* list = rd_kafka_group_result_partitions(result);
  if (list == nullptr) return {};
  return {list->elems, static_cast<std::size_t>(list->cnt)};
}

/// The group's own error, or else the first of its partitions'.
rd_kafka_resp_err_t error_of(const rd_kafka_group_result_t* result) {
  if (const auto* error = rd_kafka_group_result_error(result)) return rd_kafka_error_code(error);
  for (const auto& entry : entries_of(result)) {
    if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return entry.err;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

Membership describe_group(Connection& connection, const std::string& group, Call& call) {
  AdminRequest request(connection, RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS,
                       [&](auto* client, auto* options, auto* queue) {
                         const char* name = group.c_str();
                         rd_kafka_DescribeConsumerGroups(client, &name, 1, options, queue);
                       });
  for (Wait wait(connection, call, transfer_patience);; request.retry(wait)) {
    const EventHandle reply = request.await(wait, using_group(group));
    std::size_t count = 0;
    const auto* description = *rd_kafka_DescribeConsumerGroups_result_groups(
        rd_kafka_event_DescribeConsumerGroups_result(reply.get()), &count);
    const auto code = rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(description));
    if (code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) return {};
    if (!succeeded(code, group, wait)) continue;
    return {.state = lower_case(rd_kafka_consumer_group_state_name(
                rd_kafka_ConsumerGroupDescription_state(description))),
            .members = static_cast<std::int32_t>(
                rd_kafka_ConsumerGroupDescription_member_count(description))};
  }
}

/// A request for one group's committed offsets, sent on construction.
class CommittedLookup {
 public:
  CommittedLookup(Connection& connection, const std::string& group)
      : connection_(&connection),
        group_(group),
        request_(connection, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS,
                 [group](auto* client, auto* options, auto* queue) {
                   auto* asked = rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), nullptr);
                   rd_kafka_ListConsumerGroupOffsets(client, &asked, 1, options, queue);
                   rd_kafka_ListConsumerGroupOffsets_destroy(asked);
                 }) {}

  [[nodiscard]] const std::string& group() const { return group_; }

  std::map<PartitionId, std::int64_t> await(const std::string& topic, Call& call) {
    for (Wait wait(*connection_, call, transfer_patience);; request_.retry(wait)) {
      const EventHandle reply = request_.await(wait, using_group(group_));
      std::size_t count = 0;
      const auto* result = *rd_kafka_ListConsumerGroupOffsets_result_groups(
          rd_kafka_event_ListConsumerGroupOffsets_result(reply.get()), &count);
      if (!succeeded(error_of(result), group_, wait)) continue;
      std::map<PartitionId, std::int64_t> offsets;
      for (const auto& entry : entries_of(result)) {
        if (entry.topic == topic && entry.offset >= 0) offsets[entry.partition] = entry.offset;
      }
      return offsets;
    }
  }

 private:
  Connection* connection_;
  std::string group_;
  AdminRequest request_;
};

std::vector<std::string> list_groups(Connection& connection, Call& call) {
  constexpr std::string_view action = "list groups";
  AdminRequest request(connection, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS,
                       rd_kafka_ListConsumerGroups);
  for (Wait wait(connection, call, lookup_patience);; request.retry(wait)) {
    const EventHandle reply = request.await(wait, action);
    const auto* result = rd_kafka_event_ListConsumerGroups_result(reply.get());
    std::size_t count = 0;
    // Each broker lists its own groups, so one that fails would leave some out.
    if (const auto** errors = rd_kafka_ListConsumerGroups_result_errors(result, &count);
        count > 0) {
      const rd_kafka_resp_err_t code = rd_kafka_error_code(*errors);
      if (!is_transient(code)) throw request_error(code, action);
      wait.refused(code, action);
      continue;
    }
    const auto** listings = rd_kafka_ListConsumerGroups_result_valid(result, &count);
    std::vector<std::string> names;
    for (const auto* listing : std::span(listings, count)) {
      names.emplace_back(rd_kafka_ConsumerGroupListing_group_id(listing));
    }
    std::ranges::sort(names);
    return names;
  }
}

class KafkaGroups final : public Groups {
 public:
  explicit KafkaGroups(ConnectionPool& pool) : pool_(&pool) {}

  Positions positions(const std::string& topic, const std::string& group, Call& call) override {
    const ConnectionPool::Lease connection = pool_->acquire();
    // A wrong address or topic shows sooner this way than by waiting for a coordinator.
    describe_topic(*connection, topic, call);
    if (describe_group(*connection, group, call).members > 0) throw live_members(group);
    Positions positions;
    for (const auto& [partition, offset] : CommittedLookup(*connection, group).await(topic, call)) {
      positions[partition] = to_position(offset);
    }
    return positions;
  }

  void commit(const std::string& topic, const std::string& group, const Positions& positions,
              Call& call) override {
    const ConnectionPool::Lease connection = pool_->acquire();
    const PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(positions.size())));
    for (const auto& [partition, position] : positions) {
      rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset =
          to_offset(position);
    }
    AdminRequest request(*connection, RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS,
                         [&](auto* client, auto* options, auto* queue) {
                           auto* change =
                               rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list.get());
                           rd_kafka_AlterConsumerGroupOffsets(client, &change, 1, options, queue);
                           rd_kafka_AlterConsumerGroupOffsets_destroy(change);
                         });
    for (Wait wait(*connection, call, transfer_patience);; request.retry(wait)) {
      const EventHandle reply = request.await(wait, using_group(group));
      std::size_t count = 0;
      const auto* result = *rd_kafka_AlterConsumerGroupOffsets_result_groups(
          rd_kafka_event_AlterConsumerGroupOffsets_result(reply.get()), &count);
      if (succeeded(error_of(result), group, wait)) return;
    }
  }

  std::vector<GroupLag> lags(const std::string& topic, Call& call) override {
    const ConnectionPool::Lease connection = pool_->acquire();
    const std::vector<PartitionId> ids = describe_topic(*connection, topic, call).partition_ids();
    std::vector<GroupLag> rows;
    std::deque<CommittedLookup> pending;
    const auto collect_one = [&] {
      const std::string& group = pending.front().group();
      const auto offsets = pending.front().await(topic, call);
      const Membership membership =
          offsets.empty() ? Membership{} : describe_group(*connection, group, call);
      for (const auto& [partition, offset] : offsets) {
        rows.push_back(
            {group, membership.state, membership.members, partition, std::to_string(offset)});
      }
      pending.pop_front();
    };
    for (const std::string& group : list_groups(*connection, call)) {
      if (pending.size() == requests_at_once) collect_one();
      pending.emplace_back(*connection, group);
    }
    while (!pending.empty()) collect_one();

    // The ends come last, so that no group seems to be ahead of them.
    const std::vector<OffsetSpan> spans = SpanLookup(*connection, topic, ids).await(call);
    std::erase_if(rows, [&](const GroupLag& row) { return row.partition >= std::ssize(spans); });
    for (GroupLag& row : rows) {
      const std::int64_t end = spans[static_cast<std::size_t>(row.partition)].end;
      row.end_offset = std::to_string(end);
      row.lag = std::max<std::int64_t>(end - std::stoll(*row.committed_offset), 0);
    }
    return rows;
  }

 private:
  ConnectionPool* pool_;
};

}  // namespace

std::unique_ptr<Groups> make_groups(ConnectionPool& pool) {
  return std::make_unique<KafkaGroups>(pool);
}

}  // namespace streammill::kafka
