#include "base/clock.h"

#include "base/backoff.h"

namespace streammill {
namespace {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] TimePoint now() const override { return wall_clock_now(); }
  void sleep(Duration duration, Call& call) override { pause(duration, call); }
};

}  // namespace

std::shared_ptr<Clock> Clock::system() { return std::make_shared<SystemClock>(); }

}  // namespace streammill
