#pragma once

#include <cstdint>
#include <deque>
#include <random>

#include "watch/settings.h"

namespace streammill::watch {

/// Counts the messages of the last rate_period.
class RateMeter {
 public:
  void add(std::int64_t messages, TimePoint now);
  [[nodiscard]] std::int64_t recent(TimePoint now) const;

 private:
  struct Count {
    TimePoint at;
    std::int64_t messages = 0;
  };

  std::deque<Count> counts_;
};

/// How many messages each kept one must stand for, to bring `rate` down to the budget's ceiling.
double weight_at(double rate, std::int64_t row_budget);

/// Keeps each message by a draw of its own. Taking every nth would follow any rhythm that the
/// producers or partitions have.
class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : random_(seed) {}

  /// How many messages to leave out before the next that is kept, for a chance of 1 / `weight`.
  std::size_t skip(double weight);

 private:
  std::mt19937_64 random_;
};

}  // namespace streammill::watch
