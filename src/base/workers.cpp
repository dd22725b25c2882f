#include "base/workers.h"

#include <sched.h>

#include <algorithm>

namespace streammill {

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
}

std::size_t Workers::thread_count() {
  // One thread fetches for them all, and cannot feed more than this.
  constexpr int most = 8;
  static const int cores = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  }();
  return static_cast<std::size_t>(std::clamp(cores, 1, most));
}

void Workers::submit(std::packaged_task<void()> task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  const bool backlog = tasks_.size() > 1;
  lock.unlock();
  changed_.notify_one();
  while (backlog && threads_.size() < thread_count()) threads_.emplace_back([this] { work(); });
}

void Workers::run_if_alone() {
  if (!threads_.empty() || tasks_.empty()) return;
  std::packaged_task<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  task();
}

void Workers::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace streammill
