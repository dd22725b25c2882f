#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/functions.h"
#include "jobs/runs.h"

namespace streammill::jobs {

enum class State : std::uint8_t {
  disabled,
  starting,
  running,
  stopping,
  /// A job between runs.
  scheduled,
  /// The server, when nothing needs one.
  absent,
  // From here on, something has stopped that should not have.
  /// For an outage to end, or to try a function again.
  waiting,
  /// After a crash.
  restarting,
  /// A pipeline that needs a person, or a job whose last run did not succeed.
  failed,
  /// It has a process, which has not been heard from or is stuck.
  unresponsive,
  /// For want of a server.
  stopped,
};

std::string_view name_of(State state);
[[nodiscard]] bool is_well(State state);

/// How long a pipeline or the server may be silent.
constexpr Duration longest_silence = std::chrono::seconds(30);
/// How long a pipeline may spend on one step, such as a call of its function.
constexpr Duration longest_step = std::chrono::minutes(5);

struct ServerHealth {
  State state = State::absent;
  std::optional<int> process;
  std::string error;

  [[nodiscard]] nlohmann::ordered_json to_json() const;
};

struct FunctionHealth {
  Function function;
  State state = State::disabled;
  /// Since it was first registered.
  Progress progress;
  /// Known only while it runs and reports.
  std::optional<Duration> lag;
  std::optional<std::int64_t> lag_messages;
  /// Why it is not well, with any traceback.
  std::string error;

  [[nodiscard]] nlohmann::ordered_json to_json() const;
};

struct JobHealth {
  Job job;
  State state = State::disabled;
  /// The last that has ended.
  std::optional<Run> last_run;
  std::optional<TimePoint> next_run;
  std::string error;

  [[nodiscard]] nlohmann::ordered_json to_json() const;
};

struct Health {
  ServerHealth server;
  std::vector<FunctionHealth> functions;
  std::vector<JobHealth> jobs;

  [[nodiscard]] bool all_well() const;
};

/// Goes by locks, which end with their processes, and believes no report that is old. Any process
/// may call it.
Health check_health(const std::filesystem::path& home, TimePoint now);

}  // namespace streammill::jobs
