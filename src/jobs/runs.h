#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "jobs/job.h"

namespace streammill::jobs {

/// How many of a job's runs are kept, with their logs and notebooks.
constexpr std::int64_t kept_runs = 100;

/// One line of a job's history.
struct Run {
  enum class Outcome : std::uint8_t { running, succeeded, failed, timed_out, interrupted };

  /// From 1, for each job.
  std::int64_t number = 0;
  /// By the server, not by a person.
  bool scheduled = false;
  TimePoint started;
  /// Unknown if whatever started it was killed.
  std::optional<TimePoint> ended;
  Outcome outcome = Outcome::running;
  std::optional<int> exit_code;
  /// Unless it succeeded: how it ended, then its last output.
  std::string error;
  std::filesystem::path folder;

  [[nodiscard]] std::filesystem::path log() const { return folder / "log"; }
};

std::string_view name_of(Run::Outcome outcome);

/// Newest first.
std::vector<Run> list_runs(Store& store, const Job& job);
std::vector<Run> list_runs(const std::filesystem::path& home, const Job& job);

/// A run in progress. While it lasts, no process can start another of its job.
class ActiveRun {
 public:
  /// Null if the job is running, or has been changed so that it should not. A program that cannot
  /// be started is a run that failed.
  static std::unique_ptr<ActiveRun> start(const Host& host, const Job& job, bool scheduled);

  ActiveRun(Host host, std::int64_t job, Run run, Descriptor lock);

  /// Whether it has ended, in which case the history has its outcome. Never waits.
  bool poll();
  void stop();

  [[nodiscard]] const Run& run() const { return run_; }

 private:
  void conclude(const Exit& exit);

  Host host_;
  std::int64_t job_;
  Run run_;
  Descriptor lock_;
  std::unique_ptr<Child> child_;
  bool stopping_ = false;
};

}  // namespace streammill::jobs
