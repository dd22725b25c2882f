#include "read/oldest_first.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "read/merge.h"

namespace streammill {
namespace {

/// What partitions that run ahead of the slowest may hold between them before they must wait.
constexpr std::size_t read_ahead_bytes = 128 * mebibyte;

class OldestFirst final : public Source {
 public:
  OldestFirst(Scan& scan, const std::vector<Range>& ranges, std::int64_t limit,
              const Budget& budget)
      : scan_(&scan),
        merge_(budget),
        remaining_(limit),
        share_(std::max(std::min(read_ahead_bytes, budget->limit() / 4) / (ranges.size() + 1),
                        Page::target_bytes)) {
    for (const Range& range : ranges) open_[range.partition].rest = range;
    for (auto& [id, partition] : open_) {
      partition.ancestors = open_ancestors(id);
      if (partition.ancestors.empty()) {
        scan.assign(partition.rest);
      } else {
        scan.hold_back(id);
      }
    }
  }

  MessageBatch next() override {
    while (true) {
      remaining_ -= merge_.fill(page_, remaining_, settled_up_to());
      if (page_.full() || remaining_ == 0 || open_.empty()) return std::exchange(page_, {}).batch;
      resume_drained();
      for (Delivery& delivery : scan_->poll()) receive(std::move(delivery));
      if (const auto cutoff = merge_.prune_to(remaining_)) close_beyond(*cutoff);
    }
  }

  void give_up() override { open_.clear(); }

 private:
  struct Partition {
    Range rest;
    /// Everything still to come ranks after this.
    Rank frontier{.time = std::numeric_limits<std::int64_t>::min()};
    bool waiting = false;
    /// It has not begun, as these hold earlier messages of its keys.
    std::set<PartitionId> ancestors;
  };

  [[nodiscard]] std::set<PartitionId> open_ancestors(PartitionId id) const {
    std::set<PartitionId> found;
    for (const PartitionId parent : scan_->reader().parents_of(id)) {
      if (open_.contains(parent)) {
        found.insert(parent);
      } else {
        found.merge(open_ancestors(parent));
      }
    }
    return found;
  }

  /// Its children rank after all that it gave, whatever their timestamps.
  void finish(PartitionId id) {
    const Rank last = open_.at(id).frontier;
    open_.erase(id);
    for (auto& [other, child] : open_) {
      if (child.ancestors.erase(id) == 0) continue;
      child.frontier = std::max(child.frontier, last);
      if (child.ancestors.empty()) scan_->assign(child.rest);
    }
  }

  [[nodiscard]] std::optional<Rank> settled_up_to() const {
    std::optional<Rank> least;
    for (const auto& [id, partition] : open_) {
      if (!partition.ancestors.empty()) continue;
      if (!least || partition.frontier < *least) least = partition.frontier;
    }
    return least;
  }

  void receive(Delivery delivery) {
    Partition& partition = open_.at(delivery.partition);
    std::vector<Rank> ranks;
    ranks.reserve(delivery.batch.messages.size());
    for (const Message& message : delivery.batch.messages) {
      // The greatest time so far, so that a late timestamp cannot jump its partition's queue.
      partition.frontier = {std::max(partition.frontier.time, message.timestamp_ms),
                            message.partition, message.offset};
      ranks.push_back(partition.frontier);
    }
    merge_.add(std::move(delivery.batch), std::move(ranks));
    partition.rest.from = std::move(delivery.next);
    if (delivery.done) {
      finish(delivery.partition);
    } else if (merge_.bytes_of(delivery.partition) > share_) {
      scan_->drop(delivery.partition);
      partition.waiting = true;
    }
  }

  void resume_drained() {
    for (auto& [id, partition] : open_) {
      if (!partition.waiting || merge_.bytes_of(id) > share_ / 2) continue;
      scan_->assign(partition.rest);
      partition.waiting = false;
    }
  }

  /// Ends the partitions that can no longer supply a row.
  void close_beyond(const Rank& cutoff) {
    for (auto at = open_.begin(); at != open_.end();) {
      const auto& [id, partition] = *at;
      const bool orphaned = std::ranges::any_of(
          partition.ancestors, [this](PartitionId ancestor) { return !open_.contains(ancestor); });
      if (partition.frontier < cutoff && !orphaned) {
        ++at;
      } else {
        scan_->drop(id);
        at = open_.erase(at);
      }
    }
  }

  Scan* scan_;
  Merge merge_;
  std::int64_t remaining_;
  std::size_t share_;
  std::map<PartitionId, Partition> open_;
  Page page_;
};

}  // namespace

std::unique_ptr<Source> oldest_first(Scan& scan, const std::vector<Range>& ranges,
                                     std::int64_t limit, const Budget& budget) {
  return std::make_unique<OldestFirst>(scan, ranges, limit, budget);
}

}  // namespace streammill
