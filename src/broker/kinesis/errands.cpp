#include "broker/kinesis/errands.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace streammill::kinesis {

Errands::~Errands() {
  // All at once, or each would be waited for in turn.
  for (auto& [id, thread] : running_) thread.request_stop();
}

void Errands::start(std::size_t id, Work work) {
  running_[id] = std::jthread([this, id, work = std::move(work)](const std::stop_token& stop) {
    Outcome outcome{.id = id};
    try {
      Call call({.stop = stop});
      work(call);
    } catch (...) {
      outcome.failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    ended_.push_back(outcome);
    changed_.notify_one();
  });
}

void Errands::cancel(std::size_t id) {
  running_.erase(id);
  const std::scoped_lock lock(mutex_);
  std::erase_if(ended_, [id](const Outcome& outcome) { return outcome.id == id; });
}

std::vector<Errands::Outcome> Errands::collect(Call& call) {
  call.check();
  if (call.expired()) {
    throw Error(ErrorCode::timeout,
                fmt("the timeout passed after {}, while waiting for Kinesis. Raise it.",
                    format_duration(call.elapsed())));
  }
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, Call::wait_slice, [this] { return !ended_.empty(); });
  std::vector<Outcome> outcomes = std::exchange(ended_, {});
  lock.unlock();
  for (const Outcome& outcome : outcomes) running_.erase(outcome.id);
  return outcomes;
}

void Errands::run_all(std::size_t count, const std::function<void(std::size_t, Call&)>& work,
                      Call& call) {
  Errands errands;
  for (std::size_t next = 0; next < count || !errands.empty();) {
    for (; next < count && !errands.full(); ++next) {
      errands.start(next, [&work, next](Call& its_call) { work(next, its_call); });
    }
    for (const Outcome& outcome : errands.collect(call)) {
      if (outcome.failure) std::rethrow_exception(outcome.failure);
    }
  }
}

}  // namespace streammill::kinesis
