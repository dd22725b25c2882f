#pragma once

#include <cstdint>

#include "lake/table.h"

namespace streammill::lake {

/// What is left of one step. Work is counted in rows rewritten.
class Effort {
 public:
  static constexpr std::int64_t step_rows = 150'000;
  /// Opening or removing a file.
  static constexpr std::int64_t file_rows = 500;
  static constexpr Duration step_time{200};

  static Effort unlimited() { return {}; }
  /// `clock` must outlive it.
  explicit Effort(const Clock& clock) : clock_(&clock), deadline_(clock.now() + step_time) {}

  void spend(std::int64_t rows) { rows_ += rows; }

  /// Never before some work is done, so that a slow store cannot stop all progress.
  [[nodiscard]] bool is_spent() const {
    return clock_ != nullptr && rows_ > 0 && (rows_ >= step_rows || clock_->now() >= deadline_);
  }

 private:
  Effort() = default;

  const Clock* clock_ = nullptr;
  TimePoint deadline_;
  std::int64_t rows_ = 0;
};

/// When a chore that found nothing to do should look again. At first, at once.
class NextLook {
 public:
  [[nodiscard]] bool is_due(const Table& table) const {
    return table.metadata().last_sequence >= sequence_ || table.lake().clock->now() >= time_;
  }

  /// Until whichever comes first.
  void put_off(const Table& table, std::int64_t commits, Duration time) {
    sequence_ = table.metadata().last_sequence + commits;
    time_ = table.lake().clock->now() + time;
  }

 private:
  std::int64_t sequence_ = 0;
  TimePoint time_;
};

/// One kind of maintenance, of one table.
class Chore {
 public:
  Chore() = default;
  Chore(const Chore&) = delete;
  Chore& operator=(const Chore&) = delete;
  Chore(Chore&&) = delete;
  Chore& operator=(Chore&&) = delete;
  virtual ~Chore() = default;

  /// Returns whether anything was due. Throws commit_conflict if it loses a race.
  virtual bool step(Table& table, NextLook& look, Call& call) = 0;
};

}  // namespace streammill::lake
