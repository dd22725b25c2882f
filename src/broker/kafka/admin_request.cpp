#include "broker/kafka/admin_request.h"

#include <utility>

#include "broker/kafka/errors.h"

namespace streammill::kafka {

AdminRequest::AdminRequest(Connection& connection, rd_kafka_admin_op_t operation, Send send)
    : client_(connection.handle()),
      options_(rd_kafka_AdminOptions_new(client_, operation)),
      replies_(rd_kafka_queue_new(client_)),
      send_(std::move(send)) {
  send_(client_, options_.get(), replies_.get());
}

EventHandle AdminRequest::await(Wait& wait, std::string_view action) {
  while (true) {
    if (EventHandle reply = await_briefly(wait, action)) return reply;
  }
}

EventHandle AdminRequest::await_briefly(Wait& wait, std::string_view action) {
  EventHandle reply(rd_kafka_queue_poll(replies_.get(), Wait::slice_ms));
  if (!reply) {
    wait.check();
    return nullptr;
  }
  const rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get());
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
    wait.answered();
    return reply;
  }
  if (!is_transient(code)) throw request_error(code, action);
  retry(wait);
  return nullptr;
}

void AdminRequest::retry(Wait& wait) {
  wait.back_off();
  send_(client_, options_.get(), replies_.get());
}

}  // namespace streammill::kafka
