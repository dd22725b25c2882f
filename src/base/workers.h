#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/call.h"

namespace streammill {

/// Threads for one call's CPU work. They start only once there is more than one task, and end
/// with this object, so a small read pays for none and a fork finds none.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  Workers(Workers&&) = delete;
  Workers& operator=(Workers&&) = delete;
  /// Waits for running tasks and drops the rest.
  ~Workers();

  static std::size_t thread_count();

  void submit(std::packaged_task<void()> task);

  /// Runs the first task on the caller's thread, if no threads have been started to do it.
  void run_if_alone();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

/// Runs tasks in parallel and gives their results in the order submitted.
template <class Result>
class OrderedTasks {
 public:
  template <class Task>
  void submit(Task task) {
    // The task's captures die as it ends, not when its result is taken.
    std::packaged_task<Result()> packaged(
        [held = std::move(task)]() mutable { return Task(std::move(held))(); });
    results_.push_back(packaged.get_future());
    workers_.submit(std::packaged_task<void()>(std::move(packaged)));
  }

  [[nodiscard]] bool empty() const { return results_.empty(); }
  [[nodiscard]] std::size_t size() const { return results_.size(); }
  /// Enough is under way to keep every thread busy. Taking before submitting more bounds memory.
  [[nodiscard]] bool full() const { return results_.size() >= 2 * Workers::thread_count() + 2; }

  /// The oldest result, or what its task threw.
  Result take(Call& call) {
    workers_.run_if_alone();
    call.check();
    while (results_.front().wait_for(Call::wait_slice) != std::future_status::ready) call.check();
    std::future<Result> result = std::move(results_.front());
    results_.pop_front();
    return result.get();
  }

 private:
  std::deque<std::future<Result>> results_;
  Workers workers_;
};

/// Runs one task on `rows` rows while the caller does something else, or, if they are too few to be
/// worth a thread, once its result is asked for. The future waits for a thread as it dies.
template <class Task>
auto meanwhile(std::int64_t rows, Task task) {
  constexpr std::int64_t least_rows = 8192;
  return std::async(rows >= least_rows ? std::launch::async : std::launch::deferred,
                    std::move(task));
}

}  // namespace streammill
