#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "base/time.h"

namespace streammill::cli {

/// Makes up the orders of a small web shop, whose trade swells, ebbs and has a rush now and then.
/// Each is a line of JSON, with its key, header and time in `_sm_*` fields.
class DemoOrders {
 public:
  /// The last `count` before `now`, oldest first.
  std::vector<std::string> before(TimePoint now, std::size_t count);
  /// Those between the last call's `now` and this one's.
  std::vector<std::string> until(TimePoint now);

 private:
  std::string order_at(TimePoint time);
  /// Milliseconds from an order at `time` to its neighbour.
  double wait_at(double time);
  std::size_t below(std::size_t count) { return random_() % count; }

  std::minstd_rand random_{std::random_device()()};
  std::int64_t number_ = 10'001;
  /// Of the next order, in milliseconds since the epoch.
  double due_ = 0;
};

}  // namespace streammill::cli
