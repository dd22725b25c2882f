#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "base/memory.h"
#include "broker/connection_check.h"
#include "broker/groups.h"
#include "broker/reader.h"
#include "broker/topic_spec.h"
#include "broker/writer.h"
#include "message/naming.h"

namespace streammill {

struct ReaderOptions {
  std::string topic;
  /// Empty for all of them.
  std::vector<PartitionId> partitions;
  /// An earlier reader's Ends, to read the same messages again.
  Positions ends;
  /// Pays for the messages delivered.
  Budget budget;
  /// Ranges may have no end. This may also open what has no history, whose End is then now.
  bool follow = false;
  /// It follows only to an end that is there already, so no fetch need wait for more.
  bool is_bounded = false;
};

/// What a reader that comes back later can count on.
struct Retention {
  /// How long a compacted topic keeps a tombstone. Nothing if it is not compacted.
  std::optional<Duration> tombstones;
  /// Messages that no group is waiting for may go at once.
  bool needs_group = false;
};

/// One cluster, of any make. Connects on first use and keeps its connections for the next call.
/// Thread-safe, and usable after a fork.
class Broker {
 public:
  Broker() = default;
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;
  Broker(Broker&&) = delete;
  Broker& operator=(Broker&&) = delete;
  virtual ~Broker() = default;

  [[nodiscard]] virtual Naming naming() const { return {}; }

  /// Reaches each of the cluster's servers. Throws a ConnectionFailure where it can tell the step.
  virtual ClusterCheck check(Call& call) = 0;

  /// Sorted, without the broker's internal topics.
  virtual std::vector<std::string> topics(Call& call) = 0;

  /// `name`, `provider`, `partition_count`, and under `provider_details` what only this broker
  /// has, which includes a list of flat objects named `partitions`.
  virtual nlohmann::ordered_json describe(const std::string& topic, Call& call) = 0;

  /// Ascending. Cheap enough for a follower to ask twice a minute.
  virtual std::vector<PartitionId> partitions(const std::string& topic, Call& call) = 0;

  virtual Retention retention(const std::string& /*topic*/, Call& /*call*/) { return {}; }

  /// Fixes the End of each partition. The reader must not outlive the broker.
  virtual std::unique_ptr<Reader> open_reader(const ReaderOptions& options, Call& call) = 0;

  /// Throws topic_not_found rather than create the topic. The writer must not outlive the broker.
  virtual std::unique_ptr<Writer> open_writer(const std::string& topic, Call& call) = 0;

  /// Returns once the topic can be used. Nothing if it was there already, which leaves it alone.
  /// By default it refuses.
  virtual std::optional<CreatedTopic> create_topic(const TopicSpec& spec, Call& call);

  virtual Groups& groups() = 0;
};

}  // namespace streammill
