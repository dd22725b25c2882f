#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "broker/follower.h"
#include "read/selection.h"

/// A read that one process plans and others carry out, as Spark's driver and executors do.
namespace streammill {

/// The messages between two bookmarks, in the partitions that `to` has.
struct Stretch {
  Bookmark from;
  Bookmark to;
};

/// What became of the messages that a plan counts on, where they are not all there.
class Gaps {
 public:
  explicit Gaps(bool are_skipped) : are_skipped_(are_skipped) {}

  /// Each throws offset_out_of_range for a gap, unless they are skipped.
  void judge(const std::string& topic, PartitionId partition, const Continuity& continuity);
  void note_new_topic(const std::string& topic);

  /// A sentence for each.
  [[nodiscard]] const std::vector<std::string>& skipped() const { return skipped_; }

 private:
  void note(const std::string& loss);

  bool are_skipped_;
  std::vector<std::string> skipped_;
};

/// From the selection's offsets and `since` to the present ends. It is empty, and at those ends, if
/// the selection is newest first.
Stretch present_stretch(Broker& broker, const Selection& selection, Call& call);

/// Where the selection's partitions end now, and the others as `last` has them. Gives `last` itself
/// if no message has come since, unless `renews`: on some brokers a position must keep up with
/// time.
Bookmark next_end(Broker& broker, const Selection& selection, const Bookmark& last, bool renews,
                  Gaps& gaps, Call& call);

/// What is left to read of a stretch, on a reader of its own.
struct OpenStretch {
  OpenStretch(Broker& broker, const Stretch& stretch, const Budget& budget, Gaps& gaps, Call& call);

  /// Null if there are no ranges.
  std::unique_ptr<Reader> reader;
  std::vector<Range> ranges;
};

/// Stretches of one partition and about `messages` each, which together hold all of `stretch`.
std::vector<Stretch> divide(Broker& broker, const Stretch& stretch, std::int64_t messages,
                            Gaps& gaps, Call& call);

}  // namespace streammill
