#include "broker/kafka/embedded_broker.h"

#include "base/text.h"
#include "broker/kafka/connection.h"
#include "broker/kafka/errors.h"

// It needs rdkafka.h before it.
#include <librdkafka/rdkafka_mock.h>

namespace streammill {

struct EmbeddedBroker::Parts {
  /// The cluster lives inside a client, which itself connects to nothing.
  kafka::Connection host{{.access = [] { return KafkaAccess(); }}, {.type = RD_KAFKA_PRODUCER}};
  kafka::Handle<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(host.handle(), 1)};
};

EmbeddedBroker::EmbeddedBroker() : parts_(std::make_unique<Parts>()) {
  // It names broker 0 as its controller, but counts its own from 1. Requests for a topic's id or
  // settings would wait for the controller for ever.
  if (!parts_->cluster ||
      rd_kafka_mock_broker_add(parts_->cluster.get(), 0) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw Error(ErrorCode::io,
                "cannot start the embedded broker. Check that this user may listen on 127.0.0.1.");
  }
}

EmbeddedBroker::~EmbeddedBroker() = default;

void EmbeddedBroker::add_topic(const std::string& name, int partitions) {
  const auto code = rd_kafka_mock_topic_create(parts_->cluster.get(), name.c_str(), partitions, 1);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw kafka::request_error(code, "create topic " + in_quotes(name));
  }
}

std::string EmbeddedBroker::url() const {
  return "kafka://" + split(rd_kafka_mock_cluster_bootstraps(parts_->cluster.get()), ',').at(0);
}

}  // namespace streammill
