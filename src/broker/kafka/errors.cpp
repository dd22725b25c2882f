#include "broker/kafka/errors.h"

#include "base/call.h"
#include "base/text.h"

namespace streammill::kafka {
namespace {

/// librdkafka's account, without the timings and connection states that it appends.
std::string short_detail(const Trouble& trouble) {
  const std::string_view detail = trouble.detail;
  return printable(detail.substr(0, detail.find(" (after ")));
}

}  // namespace

bool is_transient(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__DESTROY_BROKER:
    case RD_KAFKA_RESP_ERR__NOENT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_OR_FOLLOWER:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
      return true;
    default:
      return false;
  }
}

ConnectionFailure connection_error(const std::string& address, const Trouble& trouble,
                                   Duration waited) {
  if (trouble.detail.empty() && trouble.unrepeated) {
    return connection_error(address, *trouble.unrepeated, waited);
  }
  const Diagnosis& diagnosis = trouble.diagnosis;
  const std::string detail = trouble.detail.empty()
                                 ? fmt("no answer in {}", format_duration(waited))
                                 : short_detail(trouble);
  return {diagnosis.code, diagnosis.step,
          fmt("{} {} ({}). {}", diagnosis.cause, address, detail, diagnosis.remedy)};
}

Error timeout_error(const std::string& address, Duration elapsed, Duration silent) {
  // Silence from the very start is a broker out of reach, whatever the timeout was.
  if (silent >= std::chrono::milliseconds(500) && elapsed - silent < Call::wait_slice) {
    return {ErrorCode::unreachable, connection_error(address, {}, silent).what()};
  }
  return {ErrorCode::timeout,
          fmt("the timeout passed after {}, while waiting for the broker at {}. Raise timeout, "
              "or ask for less.",
              format_duration(elapsed), address)};
}

Error request_error(rd_kafka_resp_err_t code, std::string_view action) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return {ErrorCode::authorization,
              fmt("this user is not authorised to {}. Check the name, or ask the cluster's "
                  "administrator for access.",
                  action)};
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
      return {ErrorCode::broker,
              fmt("cannot {}: this broker lacks the feature. Use a full, recent Kafka.", action)};
    default:
      return {ErrorCode::broker,
              fmt("cannot {} ({}). Try again, and see the broker's log if it persists.", action,
                  rd_kafka_err2str(code))};
  }
}

}  // namespace streammill::kafka
