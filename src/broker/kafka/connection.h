#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "broker/kafka/callbacks.h"
#include "broker/kafka/handles.h"
#include "broker/kafka/kafka_broker.h"

namespace streammill::kafka {

using Settings = std::map<std::string, std::string>;

/// What a client is for.
struct Role {
  rd_kafka_type_t type = RD_KAFKA_CONSUMER;
  /// The user's settings override these...
  Settings tuning;
  /// ...but not these.
  Settings required;
  /// A producer's. Runs inside rd_kafka_poll().
  void (*on_delivery)(rd_kafka_t*, const rd_kafka_message_t*, void*) = nullptr;
};

/// One librdkafka client. It logs nothing, and is used by one call at a time.
class Connection {
 public:
  Connection(const KafkaOptions& options, const Role& role);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  Connection(Connection&&) = delete;
  Connection& operator=(Connection&&) = delete;
  ~Connection() { callbacks_->stop_connecting(); }

  [[nodiscard]] rd_kafka_t* handle() const { return client_.get(); }
  /// For a blocking call on another thread, which may outlast this object.
  [[nodiscard]] std::shared_ptr<rd_kafka_t> shared_handle() const { return client_; }
  [[nodiscard]] const std::string& address() const { return address_; }

  [[nodiscard]] bool is_set_by_user(const std::string& setting) const {
    return callbacks_->access().settings.contains(setting);
  }

  /// Serves librdkafka's callbacks, and gives what they reported since forget_trouble().
  const Trouble& trouble();
  void forget_trouble();

  /// Keeps it from going back to its pool.
  void retire() { retired_ = true; }
  [[nodiscard]] bool is_retired() const { return retired_; }

  /// A guess at what the next read will want.
  struct LastRead {
    std::string topic;
    std::vector<PartitionId> partitions;
  };
  LastRead last_read;

 private:
  std::string address_;
  std::shared_ptr<Callbacks> callbacks_;
  bool retired_ = false;
  std::shared_ptr<rd_kafka_t> client_;
};

}  // namespace streammill::kafka
