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
    std::size_t in_all = 128;
    std::size_t for_a_person = 16;
    /// How long a request waits for a turn.
    Duration patience{10'000};
    /// One that waits holds a thread too, so those of a person beyond this are refused at once.
    std::size_t waiting_for_a_person = 100;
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

   private:
    Turns* turns_;
    std::int64_t person_;
  };

  explicit Turns(Limits limits) : limits_(limits) {}

  [[nodiscard]] std::size_t taken();

 private:
  Limits limits_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::multiset<std::int64_t> holders_;
  std::multiset<std::int64_t> waiters_;
};

}  // namespace streammill::server
