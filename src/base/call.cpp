#include "base/call.h"

#include <utility>

#include "base/error.h"

namespace streammill {

Call::Call(Options options)
    : options_(std::move(options)), started_(std::chrono::steady_clock::now()) {
  if (options_.timeout && *options_.timeout <= Duration::zero()) {
    throw Error(ErrorCode::invalid_argument, "timeout must be more than 0 seconds.");
  }
}

void Call::check() {
  if (options_.stop.stop_requested()) throw Error(ErrorCode::cancelled, "interrupted.");
  if (elapsed() - last_heartbeat_ < wait_slice) return;
  last_heartbeat_ = elapsed();
  if (options_.heartbeat) options_.heartbeat();
  if (observer_) observer_();
}

bool Call::expired() const { return options_.timeout && elapsed() - renewed_ >= *options_.timeout; }

Duration Call::elapsed() const {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - started_);
}

}  // namespace streammill
