#include "sql/sandbox/pool.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sql/busy.h"

namespace streammill::sql {
namespace {

[[noreturn]] void refuse_as_busy(const SandboxLimits& limits) {
  throw Busy(
      fmt("too many queries at once: {} may run, and this one got no turn. Try again "
          "shortly.",
          limits.max_running));
}

}  // namespace

Pool::Pool(Duration longest_idle)
    : longest_idle_(longest_idle),
      keeper_([this](const std::stop_token& stop) { end_idle(stop); }) {}

std::unique_ptr<Process> Pool::enter(const SandboxLimits& limits, bool is_quick, Call& call) {
  const Duration deadline = call.elapsed() + limits.timeout;
  std::unique_lock lock(mutex_);
  if (running_ + std::ssize(waiting_) >= limits.max_running + limits.max_waiting) {
    refuse_as_busy(limits);
  }
  const auto place = waiting_.insert(waiting_.end(), is_quick);
  const auto may_run = [&](bool quick) {
    return running_ < limits.max_running &&
           (quick || running_slow_ < std::max(limits.max_running - 1, 1));
  };
  const auto is_next = [&] { return place == std::ranges::find_if(waiting_, may_run); };
  try {
    while (!changed_.wait_for(lock, Call::wait_slice, is_next)) {
      // A heartbeat may wait for Python's lock.
      lock.unlock();
      call.check();
      if (call.expired() || call.elapsed() >= deadline) refuse_as_busy(limits);
      lock.lock();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    waiting_.erase(place);
    throw;
  }
  waiting_.erase(place);
  ++running_;
  if (!is_quick) ++running_slow_;
  changed_.notify_all();
  if (idle_.empty()) return nullptr;
  auto process = std::move(idle_.back().process);
  idle_.pop_back();
  return process;
}

void Pool::leave(std::unique_ptr<Process> process, bool is_quick) {
  const std::scoped_lock lock(mutex_);
  if (process) idle_.push_back({std::move(process), std::chrono::steady_clock::now()});
  --running_;
  if (!is_quick) --running_slow_;
  changed_.notify_all();
}

void Pool::end_idle(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, longest_idle_ / 10, [&] { return stop.stop_requested(); })) {
    const auto oldest = std::chrono::steady_clock::now() - longest_idle_;
    std::erase_if(idle_, [&](const Idle& each) { return each.since < oldest; });
  }
}

}  // namespace streammill::sql
