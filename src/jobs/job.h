#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/store.h"
#include "jobs/host.h"

namespace streammill::jobs {

/// Either `cron` or `every`.
struct Schedule {
  std::string cron;
  std::string zone = "UTC";
  std::optional<Duration> every;
  /// Intervals are counted from here, so that they do not drift.
  TimePoint origin;

  /// The first of its times that is later than `time`. Throws invalid_argument for a bad schedule.
  [[nodiscard]] TimePoint after(TimePoint time) const;
  [[nodiscard]] std::string text() const;
};

/// A script or a notebook that runs by a schedule. The file is not copied.
struct Job {
  struct Definition {
    std::string file;
    std::vector<std::string> arguments;
    /// Where it runs.
    std::string folder;
    /// Empty for a program that is not Python.
    std::string python;
    Environment environment;
    Schedule schedule;
    std::optional<Duration> time_limit;
  };

  /// Never used again, even by a job of the same name.
  std::int64_t id = 0;
  std::string name;
  Definition definition;
  bool enabled = true;
  /// The schedule's times up to this one have been dealt with.
  TimePoint served;

  /// When it is next due, which may have passed. Nothing while it is disabled.
  [[nodiscard]] std::optional<TimePoint> next_run(TimePoint now) const;
  /// Whether `served` comes from a clock that has since been put right.
  [[nodiscard]] bool is_ahead_of(TimePoint now) const;
  /// Holds its lock, and a folder for each run.
  [[nodiscard]] std::filesystem::path folder(const std::filesystem::path& home) const;
};

struct NewJob {
  std::string name;
  std::string file;
  std::vector<std::string> arguments;
  Schedule schedule;
  std::optional<Duration> time_limit;
  /// Empty for find_python's choice.
  std::string python;
  /// Whether a job of that name gives way. Its history stays.
  bool replace = false;
};

/// Checks that it could run, and saves it with this process's folder and search paths.
Job add_job(const Host& host, const NewJob& wanted, Call& call);

/// By name.
std::vector<Job> list_jobs(Store& store);
std::vector<Job> list_jobs(const std::filesystem::path& home);

/// Throws invalid_config, suggesting near names.
Job find_job(const std::filesystem::path& home, const std::string& name);

/// A run that has begun goes on. The times that pass while it is disabled are not made up for.
void set_enabled(const Host& host, const Job& job, bool enabled);

/// Moves `served` to now. False if the job has been served, disabled or changed since it was read.
bool mark_served(Store& store, const Job& job, TimePoint now);

/// Waits for a run to be stopped, then removes the history.
void remove_job(const std::filesystem::path& home, const Job& job, Call& call);

}  // namespace streammill::jobs
