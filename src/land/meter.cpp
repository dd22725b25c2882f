#include "land/meter.h"

#include <algorithm>

#include "base/text.h"

namespace streammill::land {
namespace {

constexpr Duration between_reports{250};
constexpr Duration rate_window = std::chrono::seconds(5);
constexpr Duration between_warnings = std::chrono::minutes(5);

bool is_within(Duration span, TimePoint then, TimePoint now) { return abs(now - then) < span; }

}  // namespace

Meter::Meter(Controls controls, std::shared_ptr<Clock> clock)
    : controls_(std::move(controls)), clock_(std::move(clock)), started_(clock_->now()) {
  samples_.emplace_back(started_, 0);
}

void Meter::report(bool at_once) {
  const TimePoint now = clock_->now();
  if (!at_once && is_within(between_reports, samples_.back().first, now)) return;
  while (samples_.size() > 1 && !is_within(rate_window, samples_.front().first, now)) {
    samples_.pop_front();
  }
  const auto [then, fetched] = samples_.front();
  samples_.emplace_back(now, fetched_);
  status_.elapsed = std::max(now - started_, Duration::zero());
  status_.messages_per_second =
      static_cast<double>(fetched_ - fetched) /
      std::chrono::duration<double>(std::max(now - then, Duration(1))).count();
  if (controls_.report) controls_.report(status_);
}

void Meter::warn(const std::string& text, const std::string& kind) {
  if (text.empty()) return;
  const TimePoint now = clock_->now();
  std::erase_if(warned_,
                [now](const auto& it) { return !is_within(between_warnings, it.second, now); });
  if (warned_.try_emplace(kind, now).second && controls_.warn) controls_.warn(text);
}

void Meter::waiting(const std::string& why) {
  status_.state = Status::State::waiting;
  status_.trouble = why;
  // The same trouble comes with other file names and timings at each try.
  std::string kind = why;
  std::erase_if(kind, [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); });
  const std::size_t before = warned_.size();
  warn(fmt("Waiting to try again, with nothing lost: {}", why), kind);
  said_it_waits_ = said_it_waits_ || warned_.size() > before;
  report(true);
}

void Meter::going_on() {
  status_.state = Status::State::running;
  status_.trouble.clear();
  if (std::exchange(said_it_waits_, false) && controls_.warn) controls_.warn("Landing goes on.");
}

}  // namespace streammill::land
