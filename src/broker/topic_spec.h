#pragma once

#include <optional>
#include <string>

#include "base/time.h"

namespace streammill {

struct TopicSpec {
  std::string name;
  int partitions = 1;
  /// No value means 1, or the broker's own default where the cluster refuses that.
  std::optional<int> replication_factor;
  /// -1 ms keeps messages for ever.
  Duration retention = std::chrono::days(7);
};

/// A topic as the broker reports it just after its creation.
struct CreatedTopic {
  int partitions = 0;
  int replication_factor = 0;
};

}  // namespace streammill
