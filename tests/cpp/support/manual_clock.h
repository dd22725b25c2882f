#pragma once

#include <atomic>
#include <cstdint>

#include "base/call.h"
#include "base/clock.h"

namespace streammill {

/// Moves only when it is told to, or slept on.
class ManualClock : public Clock {
 public:
  static constexpr TimePoint start{Duration(1'800'000'000'000)};

  explicit ManualClock(TimePoint first = start) : now_(first.time_since_epoch().count()) {}

  [[nodiscard]] TimePoint now() const override { return TimePoint(Duration(now_.load())); }
  void sleep(Duration duration, Call& call) override {
    call.check();
    advance(duration);
  }
  void advance(Duration duration) { now_ += duration.count(); }

 private:
  std::atomic<std::int64_t> now_;
};

}  // namespace streammill
