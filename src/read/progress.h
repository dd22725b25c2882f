#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/time.h"

namespace streammill {

struct Progress {
  std::int64_t messages = 0;
  /// How much of the work is done, from 0 to 1, where that can be estimated.
  std::optional<double> fraction;
  Duration elapsed{};

  /// One line, such as "412,000 messages, 41%, 380,000/s".
  [[nodiscard]] std::string line() const;
};

/// Called on the caller's thread a few times a second, once a job has run for a second.
using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace streammill
