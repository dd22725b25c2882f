#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <utility>

#include "base/time.h"

namespace streammill {

/// How one blocking call may be ended early. Used on the caller's thread only.
class Call {
 public:
  /// No wait lasts longer than this without a check(), so that Ctrl-C feels immediate.
  static constexpr Duration wait_slice{50};

  struct Options {
    /// For the whole call. Without one, only a broker that stops answering ends it.
    std::optional<Duration> timeout;
    std::stop_token stop;
    /// Runs about once a wait_slice, and may throw to end the call. Python handles signals here.
    std::function<void()> heartbeat;
  };

  Call() : Call(Options{}) {}
  explicit Call(Options options);

  /// Throws if the call was cancelled. Cheap enough for every turn of a loop.
  void check();

  /// Whether the timeout has passed. The code that waits throws, as it knows what was slow.
  [[nodiscard]] bool expired() const;

  /// Gives the timeout afresh, for a stream whose reader may pause between batches.
  void renew() { renewed_ = elapsed(); }

  /// For finishing with what had arrived when the timeout passed.
  void lift_timeout() { options_.timeout.reset(); }

  /// Has `observer` run after each heartbeat, in place of any earlier one. It may throw too.
  void observe(std::function<void()> observer) { observer_ = std::move(observer); }

  [[nodiscard]] Duration elapsed() const;
  [[nodiscard]] std::optional<Duration> timeout() const { return options_.timeout; }

 private:
  Options options_;
  std::function<void()> observer_;
  std::chrono::steady_clock::time_point started_;
  Duration last_heartbeat_{0};
  Duration renewed_{0};
};

}  // namespace streammill
