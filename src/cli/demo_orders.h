#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "base/time.h"

namespace streammill::cli {

/// Makes up the orders of a small web shop. They are the same in every run, but for their times.
class DemoOrders {
 public:
  /// One line of JSON: the next order, with its key, header and time in `_sm_*` fields.
  std::string next(TimePoint time);

 private:
  std::size_t below(std::size_t count) { return random_() % count; }

  std::minstd_rand random_{first_number};
  static constexpr std::uint32_t first_number = 10'001;
  std::int64_t number_ = first_number;
};

}  // namespace streammill::cli
