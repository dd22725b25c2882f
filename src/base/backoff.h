#pragma once

#include "base/call.h"

namespace streammill {

/// Sleeps, but throws as soon as the call is cancelled. Ends early if its timeout passes.
void pause(Duration duration, Call& call);

/// The growing, jittered pauses between the tries of one request.
class Backoff {
 public:
  explicit Backoff(Call& call) : call_(&call), began_(call.elapsed()) {}

  /// Whether the tries have gone on for `patience`, or the call's timeout has passed.
  [[nodiscard]] bool gives_up(Duration patience) const {
    return call_->expired() || call_->elapsed() - began_ >= patience;
  }

  void wait();

 private:
  Call* call_;
  Duration began_;
  Duration next_{50};
};

}  // namespace streammill
