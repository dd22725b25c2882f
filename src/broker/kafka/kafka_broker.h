#pragma once

#include <map>
#include <memory>
#include <string>

#include "broker/broker.h"

namespace streammill {

struct KafkaOptions {
  /// "kafka" or "redpanda".
  std::string provider = "kafka";
  /// host:port, separated by commas.
  std::string bootstrap_servers;
  /// Under librdkafka's names, with secrets resolved. They override the tuning, but not the
  /// settings that a guarantee rests on.
  std::map<std::string, std::string> settings;
  /// For writing: none, gzip, snappy, lz4 or zstd.
  std::string compression = "none";
  /// For writing: all, 1 or 0. Only `all` is idempotent.
  std::string acks = "all";
};

/// Opens no connection.
std::unique_ptr<Broker> make_kafka_broker(KafkaOptions options);

}  // namespace streammill
