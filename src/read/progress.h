#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/call.h"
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

/// Counts a job's messages against what is expected, and reports while the call runs.
class ProgressMeter {
 public:
  ProgressMeter(Call& call, ProgressCallback callback);
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ProgressMeter(ProgressMeter&&) = delete;
  ProgressMeter& operator=(ProgressMeter&&) = delete;
  ~ProgressMeter() { call_->observe(nullptr); }

  void count(std::int64_t messages) { messages_ += messages; }
  /// Negative to take back part of an estimate.
  void expect(std::int64_t messages) { expected_ += messages; }
  /// Some of the work is of unknown size.
  void cannot_estimate() { estimable_ = false; }
  /// The job needs no more than this, however many are expected.
  void stop_at(std::optional<std::int64_t> messages) { most_ = messages; }

  /// Has `check` run with every heartbeat from the start. It may throw to end the job.
  void on_beat(ProgressCallback check) { check_ = std::move(check); }

 private:
  [[nodiscard]] Progress progress() const;

  Call* call_;
  ProgressCallback check_;
  std::int64_t messages_ = 0;
  std::int64_t expected_ = 0;
  bool estimable_ = true;
  std::optional<std::int64_t> most_;
};

}  // namespace streammill
