#include "base/backoff.h"

#include <algorithm>
#include <random>
#include <thread>

namespace streammill {

void pause(Duration duration, Call& call) {
  const Duration end = call.elapsed() + duration;
  for (call.check(); call.elapsed() < end && !call.expired(); call.check()) {
    std::this_thread::sleep_for(std::min(Call::wait_slice, end - call.elapsed()));
  }
}

void Backoff::wait() {
  constexpr Duration longest = std::chrono::seconds(1);
  std::random_device random;
  std::uniform_int_distribution<Duration::rep> jitter(next_.count() / 2, next_.count());
  pause(Duration(jitter(random)), *call_);
  next_ = std::min(next_ * 2, longest);
}

}  // namespace streammill
