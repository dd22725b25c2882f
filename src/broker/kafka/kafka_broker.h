#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "broker/broker.h"
#include "net/bearer_token.h"

namespace streammill {

/// What a connection is made with.
struct KafkaAccess {
  /// Under librdkafka's names, bootstrap.servers among them. They override the tuning, but not
  /// the settings that a guarantee rests on.
  std::map<std::string, std::string> settings;
  /// Kept out of errors.
  std::vector<std::string> secrets;
  /// For OAUTHBEARER, where librdkafka cannot get the token itself. Runs on another thread.
  std::function<BearerToken()> fetch_token;
};

struct KafkaOptions {
  /// "kafka" or "redpanda".
  std::string provider = "kafka";
  /// What messages call the cluster.
  std::string address;
  /// Asked for each new connection, on any thread, so that a changed password is picked up.
  std::function<KafkaAccess()> access;
  /// For writing: none, gzip, snappy, lz4 or zstd.
  std::string compression = "none";
  /// For writing: all, 1 or 0. Only `all` is idempotent.
  std::string acks = "all";
};

/// Opens no connection.
std::unique_ptr<Broker> make_kafka_broker(KafkaOptions options);

}  // namespace streammill
