#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <set>

#include "base/time.h"

namespace streammill::server {

/// Limits the slow requests under way, so that threads are left for the others and one person
/// cannot take them all. Thread-safe.
class Turns {
 public:
  struct Limits {
    std::size_t in_all = 96;
    std::size_t for_a_person = 16;
    /// How long a request waits for a turn.
    Duration patience{10'000};
    /// One that waits holds a thread too, so any beyond this many are refused at once.
    std::size_t waiting = 96;
  };

  /// Held for as long as it lives.
  class Turn {
   public:
    /// Throws a Refusal if none comes free in time.
    Turn(Turns& turns, std::int64_t person);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    Turn(Turn&&) = delete;
    Turn& operator=(Turn&&) = delete;
    ~Turn();

    [[nodiscard]] bool waited() const { return waited_; }

   private:
    Turns* turns_;
    std::int64_t person_;
    bool waited_ = false;
  };

  explicit Turns(Limits limits) : limits_(limits) {}

  [[nodiscard]] std::size_t taken();
  [[nodiscard]] std::size_t waiting();

 private:
  Limits limits_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::multiset<std::int64_t> holders_;
  std::size_t waiting_ = 0;
};

}  // namespace streammill::server
