#pragma once

#include <memory>

#include "base/call.h"
#include "base/time.h"

namespace streammill {

/// The time of day, and waiting. Tests give their own. Thread-safe.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  Clock(Clock&&) = delete;
  Clock& operator=(Clock&&) = delete;
  virtual ~Clock() = default;

  static std::shared_ptr<Clock> system();

  /// May step backwards, as when the machine's clock is set.
  [[nodiscard]] virtual TimePoint now() const = 0;
  /// Throws as soon as the call is cancelled.
  virtual void sleep(Duration duration, Call& call) = 0;
};

}  // namespace streammill
