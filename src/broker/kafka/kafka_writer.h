#pragma once

#include <memory>
#include <string>

#include "broker/kafka/connection_pool.h"
#include "broker/writer.h"

namespace streammill::kafka {

/// Opens writers, and keeps their connections warm. Thread-safe.
class Producers {
 public:
  explicit Producers(const KafkaOptions& options);

  /// Never creates the topic. The writer must not outlive this object.
  std::unique_ptr<Writer> open_writer(const std::string& topic, Call& call);

 private:
  KafkaOptions options_;
  ConnectionPool pool_;
};

}  // namespace streammill::kafka
