#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "jobs/runs.h"

namespace streammill::jobs {

/// Starts each job when it is due. However many of its times pass while it is running, or while
/// there is no server, they make one run, as soon as it can start. Never waits. Not thread-safe.
class Scheduler {
 public:
  explicit Scheduler(Host host) : host_(std::move(host)) {}

  /// If the store or a job's folder fails, this throws and may be called again.
  void step();

  /// In place of step(): stops every run, and says whether all have ended.
  bool wind_down();

 private:
  struct Running {
    std::string name;
    std::unique_ptr<ActiveRun> active;
  };

  void collect_ended();
  void start_if_due(const Job& job);

  Host host_;
  std::map<std::int64_t, Running> running_;
};

}  // namespace streammill::jobs
