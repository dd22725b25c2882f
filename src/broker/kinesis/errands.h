#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/call.h"

namespace streammill::kinesis {

/// Blocking requests, each on a thread of its own, as every shard is asked separately.
class Errands {
 public:
  using Work = std::function<void(Call&)>;
  struct Outcome {
    std::size_t id = 0;
    std::exception_ptr failure;
  };

  Errands() = default;
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  Errands(Errands&&) = delete;
  Errands& operator=(Errands&&) = delete;
  ~Errands();

  [[nodiscard]] bool full() const { return running_.size() >= most_at_once; }
  [[nodiscard]] bool has(std::size_t id) const { return running_.contains(id); }
  [[nodiscard]] bool empty() const { return running_.empty(); }

  void start(std::size_t id, Work work);
  /// Interrupts it and waits for that.
  void cancel(std::size_t id);

  /// Those that have ended, after waiting a slice at most. Throws if the call is over.
  std::vector<Outcome> collect(Call& call);

  /// Runs `work(i, its_call)` for each i below `count`, and throws the first failure.
  static void run_all(std::size_t count, const std::function<void(std::size_t, Call&)>& work,
                      Call& call);

 private:
  static constexpr std::size_t most_at_once = 16;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Outcome> ended_;
  /// Last, so that the threads end first.
  std::map<std::size_t, std::jthread> running_;
};

}  // namespace streammill::kinesis
