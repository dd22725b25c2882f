#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "base/time.h"

namespace streammill::cli {

/// Makes up the orders of a small web shop.
class DemoOrders {
 public:
  /// One line of JSON: the next order, with its key, header and time in `_sm_*` fields.
  std::string next(TimePoint time);

 private:
  std::size_t below(std::size_t count) { return random_() % count; }

  std::minstd_rand random_{std::random_device()()};
  std::int64_t number_ = 10'001;
};

}  // namespace streammill::cli
