#include "watch/sampler.h"

#include <algorithm>

namespace streammill::watch {
namespace {

constexpr Duration resolution{100};

}  // namespace

void RateMeter::add(std::int64_t messages, TimePoint now) {
  if (!counts_.empty() && counts_.back().at > now) counts_.clear();  // The clock was set back.
  while (!counts_.empty() && counts_.front().at <= now - rate_period) counts_.pop_front();
  if (counts_.empty() || now - counts_.back().at >= resolution) counts_.push_back({.at = now});
  counts_.back().messages += messages;
}

std::int64_t RateMeter::recent(TimePoint now) const {
  std::int64_t total = 0;
  for (const Count& count : counts_) {
    if (count.at > now - rate_period) total += count.messages;
  }
  return total;
}

double weight_at(double rate, std::int64_t row_budget) {
  return std::max(rate / ceiling_of(row_budget), 1.0);
}

std::size_t Sampler::skip(double weight) {
  if (weight <= 1) return 0;
  return std::geometric_distribution<std::size_t>(1 / weight)(random_);
}

}  // namespace streammill::watch
