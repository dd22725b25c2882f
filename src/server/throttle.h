#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/time.h"

namespace streammill::server {

/// Limits guesses at passwords. A stranger's guesses bar the stranger long before the account's
/// owner. Thread-safe.
class Throttle {
 public:
  static constexpr Duration window = std::chrono::minutes(15);
  static constexpr std::size_t for_name_and_address = 5;
  static constexpr std::size_t for_address = 30;
  static constexpr std::size_t for_name = 100;

  /// Counts a failure before the password is tried, so that guesses sent together are all counted.
  /// Throws a Refusal if there have been too many within the window.
  void charge(const std::string& name, const std::string& address, TimePoint now);
  /// Takes back the charge made at `then`, as the password was right.
  void refund(const std::string& name, const std::string& address, TimePoint then);

 private:
  std::mutex mutex_;
  std::map<std::string, std::multiset<TimePoint>> failures_;
};

}  // namespace streammill::server
