#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/descriptor.h"
#include "jobs/functions.h"
#include "jobs/host.h"

namespace streammill::jobs {

/// Keeps each enabled function running, as a child process. All that it is told comes through the
/// store, so any process can enable, disable or replace one. Never waits. Not thread-safe.
class Supervisor {
 public:
  /// What a pipeline exits with when another try would not help.
  static constexpr int needs_a_person = 3;
  /// A pipeline that is asked to stop has this long to commit.
  static constexpr Duration grace = std::chrono::seconds(10);
  /// The pause before a restart doubles from the first of these to the second.
  static constexpr Duration first_pause = std::chrono::seconds(1);
  static constexpr Duration longest_pause = std::chrono::minutes(1);
  /// A run that lasts this long ends a series of failures.
  static constexpr Duration settling_time = std::chrono::minutes(1);

  explicit Supervisor(Host host) : host_(std::move(host)) {}

  /// Starts, stops and restarts what the store and the clock call for. If the store fails, this
  /// throws and may be called again.
  void step();

  /// In place of step(): stops everything, and says whether all has ended.
  bool wind_down();

 private:
  struct Running {
    std::string label;
    std::int64_t revision = 0;
    Descriptor lock;
    std::unique_ptr<Child> child;
    bool stopping = false;
  };

  /// Whether it has ended.
  bool stop(Running& running) const;
  bool watch(Running& running, Function& function);
  [[nodiscard]] bool is_due(const Function& function) const;
  void start(Function& function);
  void count_failure(Function& function, bool halts, const std::string& what,
                     const std::string& detail);

  Host host_;
  std::map<std::int64_t, Running> running_;
  /// The functions that this object has tried. An earlier server's pauses and halts do not bind it,
  /// since the cure may have been in the server's own environment.
  std::set<std::int64_t> tried_;
};

}  // namespace streammill::jobs
