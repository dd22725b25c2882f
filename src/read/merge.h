#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/memory.h"
#include "message/batch.h"
#include "read/source.h"

namespace streammill {

/// A message's place among a read's rows. The least comes first.
struct Rank {
  std::int64_t time = 0;
  std::int64_t partition = 0;
  std::int64_t offset = 0;

  auto operator<=>(const Rank&) const = default;

  static Rank newest_first(const Message& message) {
    return {-message.timestamp_ms, -std::int64_t{message.partition}, -message.offset};
  }
};

/// Holds undecoded messages, and gives them up in rank order.
class Merge {
 public:
  explicit Merge(Budget budget) : budget_(std::move(budget)) {}

  /// `ranks` ascend, one for each message.
  void add(MessageBatch batch, std::vector<Rank> ranks);
  /// Ranks them newest first, whatever their order.
  void add_newest_first(MessageBatch batch);

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Of runs that begin with a message of this partition.
  [[nodiscard]] std::size_t bytes_of(PartitionId partition) const;

  /// The rank of the message in place `n`, counting from 1, if there are that many.
  [[nodiscard]] std::optional<Rank> nth(std::int64_t n) const;

  /// Frees all but the first `n` messages and returns the last one's rank, or does nothing if too
  /// little has arrived since the last time for that to pay.
  std::optional<Rank> prune_to(std::int64_t n);

  /// Moves messages until the page is full, `most` have moved, or the next ranks after `bound`.
  /// Returns how many.
  std::int64_t fill(Page& page, std::int64_t most, const std::optional<Rank>& bound = {});

 private:
  struct Run {
    MessageBatch batch;
    std::vector<Rank> ranks;
    std::size_t at = 0;
    PartitionId partition = 0;
    std::size_t bytes = 0;
    std::uint64_t last_fill = 0;
  };
  struct Head {
    Rank rank;
    std::unique_ptr<Run> run;
  };

  void insert(std::unique_ptr<Run> run);
  void sink_top();
  std::vector<std::unique_ptr<Run>> take_runs();

  Budget budget_;
  /// The least rank on top.
  std::vector<Head> heap_;
  std::int64_t size_ = 0;
  std::map<PartitionId, std::size_t> bytes_;
  std::size_t bytes_since_prune_ = 0;
  std::size_t bytes_after_prune_ = 0;
  std::uint64_t fills_ = 0;
};

}  // namespace streammill
