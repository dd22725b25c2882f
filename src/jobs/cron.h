#pragma once

#include <bitset>
#include <chrono>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace streammill::jobs {

/// Five cron fields, or a name such as @daily, in a time zone.
///
/// A time that the clocks skip comes when they jump, and one that they repeat comes the first time.
/// An expression for every hour just follows real time.
class Cron {
 public:
  /// Throws invalid_argument, also for a date that never comes.
  Cron(std::string_view expression, std::string_view zone);

  /// The first of its times that is later than `time`.
  [[nodiscard]] TimePoint after(TimePoint time) const;

 private:
  using Values = std::bitset<64>;

  [[nodiscard]] bool falls_on(std::chrono::local_days day) const;
  [[nodiscard]] std::optional<std::chrono::local_seconds> first_from(
      std::chrono::local_seconds start) const;

  const std::chrono::time_zone* zone_;
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  /// With both a day and a weekday given, cron takes either.
  bool either_day_ = false;
};

}  // namespace streammill::jobs
