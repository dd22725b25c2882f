#include "watch/holes.h"

#include <algorithm>
#include <utility>

namespace streammill::watch {

void Holes::open(Hole::Kind kind, TimePoint from, std::string reason) {
  if (!holes_.empty()) {
    Hole& last = holes_.back();
    if (last.kind == kind && last.to.value_or(from) >= from) {
      last.to.reset();
      last.reason = std::move(reason);
      return;
    }
    close(from);
    from = std::max(from, *last.to);
  }
  holes_.push_back({.kind = kind, .from = from, .reason = std::move(reason)});
  // A flapping broker must not swell every result. Joining overstates a gap, but hides none.
  constexpr std::size_t most = 100;
  if (holes_.size() > most) {
    holes_[1].from = holes_.front().from;
    holes_.pop_front();
  }
}

void Holes::close(TimePoint at) {
  if (is_open()) holes_.back().to = std::max(at, holes_.back().from);
}

std::vector<Hole> Holes::since(TimePoint window_from) {
  std::erase_if(holes_, [&](const Hole& hole) { return hole.to && *hole.to < window_from; });
  return {holes_.begin(), holes_.end()};
}

}  // namespace streammill::watch
