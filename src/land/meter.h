#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/clock.h"
#include "land/status.h"

namespace streammill::land {

/// Keeps a run's status, and tells its owner. Not thread-safe.
class Meter {
 public:
  Meter(Controls controls, std::shared_ptr<Clock> clock);

  Status& status() { return status_; }
  [[nodiscard]] bool must_finish() const { return controls_.finish.stop_requested(); }

  void count_fetched(std::int64_t messages) { fetched_ += messages; }

  /// Unless it has just done so.
  void report(bool at_once = false);

  /// Keeps quiet if `text` is empty, or a warning of that `kind` was given in the last few minutes.
  void warn(const std::string& text, const std::string& kind);
  void warn(const std::string& text) { warn(text, text); }

  /// Until going_on().
  void waiting(const std::string& why);
  void going_on();

 private:
  Controls controls_;
  std::shared_ptr<Clock> clock_;
  TimePoint started_;
  Status status_;
  std::int64_t fetched_ = 0;
  /// What had been fetched at each recent report.
  std::deque<std::pair<TimePoint, std::int64_t>> samples_;
  std::map<std::string, TimePoint> warned_;
  bool said_it_waits_ = false;
};

}  // namespace streammill::land
