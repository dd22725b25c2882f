#include "read/newest_first.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "read/merge.h"

namespace streammill {
namespace {

constexpr std::int64_t widening = 8;
constexpr std::int64_t largest_window = std::int64_t{1} << 50U;
/// Steps stop growing once they hold about this much.
constexpr std::size_t step_bytes = 32 * mebibyte;

/// Four standard deviations over an even share, so that an evenly filled topic takes one round.
std::int64_t first_window(std::int64_t wanted, std::size_t partitions) {
  const double share = static_cast<double>(wanted) / static_cast<double>(partitions);
  const double window = std::min(share + (4 * std::sqrt(share)) + 1, double{largest_window});
  return std::min(wanted, static_cast<std::int64_t>(window));
}

/// Reads a window at the end of each partition, then asks the broker's time index which
/// partitions still hold a message that beats the last candidate, and widens only those.
class NewestFirst final : public Source {
 public:
  NewestFirst(Scan& scan, const std::vector<Range>& ranges, std::int64_t limit,
              std::int64_t first_step, const Budget& budget)
      : scan_(&scan), merge_(budget), remaining_(limit), step_(first_step) {
    for (const Range& range : ranges) {
      const auto* floor = std::get_if<Position>(&range.from);
      unread_[range.partition].floor = floor != nullptr ? std::optional(*floor) : std::nullopt;
    }
  }

  MessageBatch next() override {
    if (found_ == 0 && remaining_ > 0) {
      if (!std::exchange(started_, true)) start_at_until();
      const std::int64_t wanted = std::min(step_, remaining_);
      find(wanted);
      found_ = std::min(wanted, merge_.size());
      if (std::exchange(given_bytes_, 0) * 4 < step_bytes)
        step_ = std::min(step_, largest_window) * 4;
    }
    Page page;
    const std::int64_t moved = merge_.fill(page, found_);
    found_ -= moved;
    remaining_ -= moved;
    given_bytes_ += page.bytes;
    return std::move(page.batch);
  }

  void give_up() override { unread_.clear(); }

  [[nodiscard]] std::string warning() const override {
    if (disordered_.empty()) return "";
    return fmt(
        "Timestamps are out of order: more than {} messages back, partition {} holds a "
        "message or transaction marker stamped later than some of these rows. Set since to search "
        "that far.",
        with_commas(max_disorder_messages), join(disordered_, ", "));
  }

 private:
  /// The part of a partition that has not been read.
  struct Unread {
    std::optional<Position> floor;
    std::variant<End, Position> end;
    /// Of the first message after it.
    std::optional<Rank> frontier;
    /// How many messages it gave while its frontier was already too old to matter.
    std::int64_t past_losers = 0;
    /// It gave too many, so from now on its timestamps are taken to rise.
    bool disordered = false;

    // Within one step: what the last window asked for and gave, and where winners may begin.
    std::int64_t window = 0;
    std::int64_t yield = 0;
    std::optional<Position> winners_from;

    [[nodiscard]] bool ends_by(const std::optional<Position>& position) const {
      const auto* at = std::get_if<Position>(&end);
      return at != nullptr && position && *at <= *position;
    }
  };

  /// Splits each partition where `until` is first passed. What follows is read forwards for
  /// stragglers, and the search goes backwards from there.
  void start_at_until() {
    const std::optional<TimePoint> until = scan_->selection().until;
    if (!until) return;
    std::vector<TimeQuery> queries;
    queries.reserve(unread_.size());
    for (const auto& [id, unread] : unread_) queries.push_back({id, *until});
    const auto splits = scan_->locate(queries);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const std::optional<Position>& split = splits[i];
      if (!split) continue;
      unread_.at(queries[i].partition).end = *split;
      scan_->assign({.partition = queries[i].partition, .from = *split});
    }
    drain();
  }

  void find(std::int64_t wanted) {
    for (auto& [id, unread] : unread_) {
      unread.window = unread.yield = 0;
      unread.winners_from.reset();
    }
    while (!unread_.empty()) {
      const std::optional<Rank> cutoff = merge_.nth(wanted);
      const std::vector<PartitionId> competing = cutoff ? competitors(*cutoff) : everyone();
      if (competing.empty()) return;
      const std::int64_t first = first_window(wanted, unread_.size());
      std::vector<TailQuery> windows;
      windows.reserve(competing.size());
      for (const PartitionId id : competing) windows.push_back(next_window(id, first, wanted));
      const std::vector<TailStart> starts = scan_->tails(windows);
      std::vector<PartitionId> finished;
      for (std::size_t i = 0; i < competing.size(); ++i) {
        if (!widen(competing[i], starts[i])) finished.push_back(competing[i]);
      }
      drain();
      for (const PartitionId id : finished) unread_.erase(id);
    }
  }

  [[nodiscard]] std::vector<PartitionId> everyone() const {
    std::vector<PartitionId> ids;
    ids.reserve(unread_.size());
    for (const auto& [id, unread] : unread_) ids.push_back(id);
    return ids;
  }

  std::vector<PartitionId> competitors(const Rank& cutoff) {
    std::vector<TimeQuery> queries;
    std::vector<PartitionId> ids;
    for (const auto& [id, unread] : unread_) {
      if (unread.disordered) {
        if (unread.frontier < cutoff) ids.push_back(id);
      } else if (!unread.ends_by(unread.winners_from)) {
        // An unread message wins a tie only from a higher partition.
        const std::int64_t time = -cutoff.time + (id > -cutoff.partition ? 0 : 1);
        queries.push_back({id, TimePoint(Duration(time))});
      }
    }
    const auto firsts = scan_->locate(queries);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      if (still_competes(queries[i].partition, firsts[i], cutoff)) {
        ids.push_back(queries[i].partition);
      }
    }
    return ids;
  }

  bool still_competes(PartitionId id, const std::optional<Position>& first_winner,
                      const Rank& cutoff) {
    Unread& unread = unread_.at(id);
    const auto* end = std::get_if<Position>(&unread.end);
    unread.winners_from = first_winner || end == nullptr ? first_winner : *end;
    if (!first_winner || unread.ends_by(first_winner)) return false;
    if (unread.frontier > cutoff) unread.past_losers += unread.yield;
    if (unread.past_losers <= max_disorder_messages || scan_->selection().since) return true;
    unread.disordered = true;
    unread.winners_from.reset();
    disordered_.push_back(std::to_string(id));
    return false;
  }

  TailQuery next_window(PartitionId id, std::int64_t first, std::int64_t wanted) {
    Unread& unread = unread_.at(id);
    // Where offsets are mostly holes, a window must grow past what is wanted of it.
    const bool sparse = unread.yield < unread.window / 2;
    const std::int64_t most = sparse ? largest_window : std::max(wanted, max_disorder_messages / 8);
    unread.window = unread.window == 0 ? first : std::min(unread.window * widening, most);
    unread.yield = 0;
    const auto* end = std::get_if<Position>(&unread.end);
    return {.partition = id,
            .messages = unread.window,
            .before = end != nullptr ? *end : scan_->reader().end_of(id),
            .not_before = std::max(unread.floor, unread.winners_from)};
  }

  /// Assigns a partition's next window. Returns whether anything is left before it.
  bool widen(PartitionId id, const TailStart& start) {
    Unread& unread = unread_.at(id);
    Range range{.partition = id, .from = start.position};
    if (const auto* end = std::get_if<Position>(&unread.end)) range.to = *end;
    scan_->assign_earlier(range);
    unread.end = start.position;
    return !start.is_earliest && !unread.ends_by(unread.floor);
  }

  void drain() {
    while (scan_->busy()) {
      for (Delivery& delivery : scan_->poll()) {
        const std::vector<Message>& messages = delivery.batch.messages;
        if (messages.empty()) continue;
        Unread& unread = unread_.at(delivery.partition);
        if (unread.yield == 0) unread.frontier = Rank::newest_first(messages.front());
        unread.yield += std::ssize(messages);
        merge_.add_newest_first(std::move(delivery.batch));
      }
      merge_.prune_to(remaining_);
    }
  }

  Scan* scan_;
  Merge merge_;
  std::map<PartitionId, Unread> unread_;
  std::vector<std::string> disordered_;
  std::int64_t remaining_;
  std::int64_t step_;
  /// How many of the merge's first messages are known to be the next rows.
  std::int64_t found_ = 0;
  std::size_t given_bytes_ = 0;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Source> newest_first(Scan& scan, const std::vector<Range>& ranges,
                                     std::int64_t limit, std::int64_t first_step,
                                     const Budget& budget) {
  return std::make_unique<NewestFirst>(scan, ranges, limit, first_step, budget);
}

}  // namespace streammill
