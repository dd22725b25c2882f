#pragma once

#include <cstddef>
#include <vector>

#include "broker/kafka/handles.h"
#include "broker/writer.h"

namespace streammill::kafka {

/// What the delivery reports have said so far.
struct Ledger {
  std::vector<Fate> fates;
  std::size_t unanswered = 0;
  rd_kafka_resp_err_t first_failure = RD_KAFKA_RESP_ERR_NO_ERROR;
};

/// A batch whose bytes librdkafka borrows until each of its messages has been reported.
struct Loan {
  /// Travels with one message.
  struct Ticket {
    Loan* loan = nullptr;
  };

  Ledger* ledger = nullptr;
  MessageBatch batch;
  std::size_t bytes = 0;
  std::size_t first_number = 0;
  std::vector<Ticket> tickets;
  std::size_t unanswered = 0;
  /// No message has headers or a timestamp.
  bool is_bare = false;

  [[nodiscard]] std::size_t index_of(const rd_kafka_message_t& message) const {
    return static_cast<std::size_t>(static_cast<const Ticket*>(message._private) - tickets.data());
  }
};

/// librdkafka's delivery callback, for messages whose opaque is a Loan's ticket.
void on_report(rd_kafka_t* client, const rd_kafka_message_t* report, void* opaque);

}  // namespace streammill::kafka
