#pragma once

#include <functional>
#include <string_view>

#include "broker/kafka/connection.h"
#include "broker/kafka/handles.h"
#include "broker/kafka/wait.h"

namespace streammill::kafka {

/// A request of librdkafka's admin API. It is sent on construction, so that several can share
/// one round trip, and may be abandoned at any time.
class AdminRequest {
 public:
  using Send = std::function<void(rd_kafka_t*, rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;

  AdminRequest(Connection& connection, rd_kafka_admin_op_t operation, Send send);

  /// The reply, sending again after a transient failure. Errors of single topics or partitions
  /// are left in it. `action` goes into error messages.
  EventHandle await(Wait& wait, std::string_view action);

  /// The same, but null if no reply comes within a slice.
  EventHandle await_briefly(Wait& wait, std::string_view action);

  /// Backs off, then sends the request again.
  void retry(Wait& wait);

 private:
  rd_kafka_t* client_;
  AdminOptionsHandle options_;
  QueueHandle replies_;
  Send send_;
};

}  // namespace streammill::kafka
