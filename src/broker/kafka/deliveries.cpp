#include "broker/kafka/deliveries.h"

namespace streammill::kafka {
namespace {

Fate fate_of(const rd_kafka_message_t& report) {
  if (report.err == RD_KAFKA_RESP_ERR_NO_ERROR) return Fate::written;
  const bool surely_not = rd_kafka_message_status(&report) == RD_KAFKA_MSG_STATUS_NOT_PERSISTED &&
                          report.err != RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
  return surely_not ? Fate::not_written : Fate::in_doubt;
}

}  // namespace

void on_report(rd_kafka_t* /*client*/, const rd_kafka_message_t* report, void* /*opaque*/) {
  Loan& loan = *static_cast<const Loan::Ticket*>(report->_private)->loan;
  Ledger& ledger = *loan.ledger;
  ledger.fates[loan.first_number + loan.index_of(*report)] = fate_of(*report);
  if (ledger.first_failure == RD_KAFKA_RESP_ERR_NO_ERROR) ledger.first_failure = report->err;
  --loan.unanswered;
  --ledger.unanswered;
}

}  // namespace streammill::kafka
