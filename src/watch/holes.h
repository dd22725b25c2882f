#pragma once

#include <deque>
#include <string>
#include <vector>

#include "watch/status.h"

namespace streammill::watch {

/// A stream's gaps, in order and without overlaps. Not thread-safe.
class Holes {
 public:
  /// One that is open already goes on if it is of this kind, and otherwise ends at `from`.
  void open(Hole::Kind kind, TimePoint from, std::string reason);
  void close(TimePoint at);
  [[nodiscard]] bool is_open() const { return !holes_.empty() && !holes_.back().to; }

  /// Forgets those that ended before the window begins, and gives the rest.
  std::vector<Hole> since(TimePoint window_from);

 private:
  std::deque<Hole> holes_;
};

}  // namespace streammill::watch
