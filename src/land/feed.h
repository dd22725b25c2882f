#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "broker/follower.h"
#include "land/checkpoint.h"
#include "land/spec.h"

namespace streammill::land {

/// A topic's messages from a checkpoint on, with none left out unless the spec accepts that. Not
/// thread-safe.
class Feed {
 public:
  struct Start {
    /// Empty for the earliest messages, or the spec's `since`.
    Checkpoint checkpoint;
    Finish finish;
    Retention retention;
    /// Where a group is that has kept the broker from dropping anything after the checkpoint.
    Positions held;
    TimePoint now;
  };

  /// Throws, naming the range and the remedy, if messages are gone. `broker` and `spec` must
  /// outlive it.
  Feed(Broker& broker, const PipelineSpec& spec, const Start& start, Call& call);

  /// A sentence for each gap that was accepted.
  [[nodiscard]] const std::vector<std::string>& skipped() const { return skipped_; }

  /// Nothing if a gap has opened since the start, for a new feed to judge. After an Error, the next
  /// call goes on without loss.
  std::optional<std::vector<Delivery>> poll(Call& call);

  /// Whether the topic is known to be another than the one that `bookmark` is in.
  bool has_left(const Bookmark& bookmark);

  [[nodiscard]] const Follower& follower() const { return *follower_; }

 private:
  Bookmark locate(Broker& broker, const ReaderOptions& options, Call& call);
  void judge(const Gap& gap, const Start& start);
  void check_tombstones(const Start& start);

  const PipelineSpec* spec_;
  std::unique_ptr<Follower> follower_;
  /// Partitions that have yet to give a message from `since` on.
  std::set<PartitionId> early_;
  std::vector<std::string> skipped_;
};

}  // namespace streammill::land
