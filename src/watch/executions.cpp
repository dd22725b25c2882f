#include "watch/executions.h"

#include <algorithm>
#include <utility>

#include "sql/busy.h"

namespace streammill::watch {
namespace {

/// A little under a tick, or a lone viewer whose poll came early would get its last answer again.
constexpr Duration shared_for = tick * 9 / 10;

/// Running it again at once would keep a core busy for nothing.
bool hit_a_limit(const Error& error) {
  return (error.code() == ErrorCode::timeout || error.code() == ErrorCode::limit_exceeded) &&
         dynamic_cast<const sql::Busy*>(&error) == nullptr;
}

}  // namespace

bool Executions::Execution::serves(TimePoint now) const {
  return !done || ((answer || failure) && now >= at && now < until);
}

std::shared_ptr<const Answer> Executions::share(const Key& key, const Execute& execute,
                                                Call& call) {
  std::unique_lock lock(mutex_);
  while (true) {
    std::shared_ptr<Execution>& latest = executions_[key];
    const TimePoint now = clock_->now();
    const bool leads = !latest || !latest->serves(now);
    if (leads) (latest = std::make_shared<Execution>())->at = now;
    const std::shared_ptr<Execution> execution = latest;
    if (leads) {
      lock.unlock();
      return lead(*execution, execute);
    }
    while (!execution->finished.wait_for(lock, Call::wait_slice, [&] { return execution->done; })) {
      lock.unlock();
      call.check();
      if (call.expired()) {
        throw Error(ErrorCode::timeout, "the query did not finish in time. Make it do less.");
      }
      lock.lock();
    }
    if (execution->answer) return execution->answer;
    if (execution->failure) std::rethrow_exception(execution->failure);
  }
}

std::shared_ptr<const Answer> Executions::lead(Execution& execution, const Execute& execute) {
  TimePoint until = execution.at + shared_for;
  const auto finish = [&](std::shared_ptr<const Answer> answer, std::exception_ptr failure) {
    const std::scoped_lock lock(mutex_);
    execution.done = true;
    execution.until = until;
    execution.answer = std::move(answer);
    execution.failure = std::move(failure);
    execution.finished.notify_all();
  };
  try {
    std::shared_ptr<const Answer> answer = execute();
    finish(answer, nullptr);
    return answer;
  } catch (const Error& error) {
    const TimePoint now = clock_->now();
    if (hit_a_limit(error)) until = std::max(until, now + 2 * (now - execution.at));
    finish(nullptr, error.code() == ErrorCode::cancelled ? nullptr : std::current_exception());
    throw;
  } catch (...) {
    finish(nullptr, nullptr);
    throw;
  }
}

void Executions::tidy() {
  const std::scoped_lock lock(mutex_);
  const TimePoint now = clock_->now();
  std::erase_if(executions_, [&](const auto& each) { return !each.second->serves(now); });
}

}  // namespace streammill::watch
