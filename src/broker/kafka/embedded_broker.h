#pragma once

#include <memory>
#include <string>

namespace streammill {

/// A stand-in for Kafka inside this process, on a free loopback port: librdkafka's mock cluster.
/// It keeps the last 5 MiB of each partition, in memory, and serves no admin requests.
class EmbeddedBroker {
 public:
  EmbeddedBroker();
  EmbeddedBroker(const EmbeddedBroker&) = delete;
  EmbeddedBroker& operator=(const EmbeddedBroker&) = delete;
  EmbeddedBroker(EmbeddedBroker&&) = delete;
  EmbeddedBroker& operator=(EmbeddedBroker&&) = delete;
  ~EmbeddedBroker();

  void add_topic(const std::string& name, int partitions);

  /// As in kafka://127.0.0.1:40123.
  [[nodiscard]] std::string url() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace streammill
