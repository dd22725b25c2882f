#include "broker/kafka/check_cluster.h"

#include <algorithm>
#include <span>

#include "broker/kafka/admin_request.h"
#include "broker/kafka/metadata.h"

namespace streammill::kafka {
namespace {

EventHandle describe_cluster_at(int broker, Connection& connection, Call& call) {
  AdminRequest request(
      connection, RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER,
      [broker](auto* client, auto* options, auto* queue) {
        rd_kafka_AdminOptions_set_broker(options, broker, nullptr, 0);
        rd_kafka_error_destroy(rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
        rd_kafka_DescribeCluster(client, options, queue);
      });
  Wait wait(connection, call, lookup_patience);
  return request.await(wait, "describe the cluster");
}

bool is_restricted(const EventHandle& reply) {
  std::size_t count = 0;
  const rd_kafka_AclOperation_t* allowed = rd_kafka_DescribeCluster_result_authorized_operations(
      rd_kafka_event_DescribeCluster_result(reply.get()), &count);
  // Null is a broker that does not say.
  return allowed != nullptr &&
         std::ranges::count(std::span(allowed, count), RD_KAFKA_ACL_OPERATION_DESCRIBE) == 0;
}

}  // namespace

ClusterCheck check_cluster(Connection& connection, Call& call) {
  ClusterCheck check;
  for (const int broker : list_brokers(connection, call)) {
    check.restricted = is_restricted(describe_cluster_at(broker, connection, call));
    ++check.brokers;
  }
  return check;
}

}  // namespace streammill::kafka
