#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace streammill::server {

/// A code that signs one browser in. Only the process that holds the server can make one, and
/// there is one at a time. Thread-safe.
class SignInLink {
 public:
  static constexpr Duration lifetime = std::chrono::hours(1);

  /// Gives the code, and voids the one before it.
  std::string issue(const std::string& user, TimePoint now);
  /// Gives the account's name, this once.
  std::optional<std::string> redeem(std::string_view code, TimePoint now);
  [[nodiscard]] bool is_open(TimePoint now) const;

 private:
  mutable std::mutex mutex_;
  std::string user_;
  std::string digest_;
  TimePoint expires_ = TimePoint::min();
};

}  // namespace streammill::server
