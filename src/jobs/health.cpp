#include "jobs/health.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "jobs/files.h"
#include "jobs/server.h"
#include "jobs/stored.h"

namespace streammill::jobs {
namespace {

using Json = nlohmann::ordered_json;

constexpr auto state_names = std::to_array<std::string_view>(
    {"disabled", "starting", "running", "stopping", "scheduled", "absent", "waiting", "restarting",
     "failed", "unresponsive", "stopped"});
/// Imports may be slow.
constexpr Duration longest_start = std::chrono::minutes(2);
/// After this many failures in a row, a pipeline must commit or last to be called well.
constexpr int crash_loop = 3;
constexpr std::string_view no_server = "no server is running. Start one with `streammill serve`.";

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

struct Verdict {
  State state;
  std::string error;
};

ServerHealth check_server(const std::filesystem::path& home, TimePoint now) {
  const std::optional<ServerSign> sign = find_server(home);
  if (!sign) return {};
  const Duration silence = abs(now - sign->last_seen);
  if (silence <= longest_silence) return {.state = State::running, .process = sign->process};
  return {.state = State::unresponsive,
          .process = sign->process,
          .error = fmt("it has been stuck or failing for {}. See its output, or restart it.",
                       format_duration(silence))};
}

/// Of a function whose process is there.
Verdict judge_running(const Function::Attempts& attempts, const std::optional<Report>& report,
                      TimePoint now) {
  const Duration silence = abs(now - (report ? report->written : attempts.started.value()));
  if (silence > (report ? longest_silence : longest_start)) {
    return {State::unresponsive,
            fmt("it has not reported for {}. See `streammill fn logs`; disabling and enabling it "
                "restarts it.",
                format_duration(silence))};
  }
  if (report && !report->error.empty()) return {State::restarting, report->error};
  if (report && report->busy > longest_step) {
    return {State::unresponsive,
            fmt("it has spent {} on one step, so its function may be stuck. See `streammill fn "
                "logs`; disabling and enabling it restarts it.",
                format_duration(report->busy))};
  }
  if (report && report->state == "waiting") return {State::waiting, report->trouble};
  if (!report || report->state != "running") {
    return {attempts.failures > 0 ? State::restarting : State::starting, attempts.error};
  }
  if (attempts.failures >= crash_loop && report->progress.commits == 0) {
    return {State::restarting, attempts.error};
  }
  return {State::running, ""};
}

void take_lag(const Report& report, FunctionHealth& health) {
  const bool is_behind = report.lag > Duration::zero() || report.lag_messages > 0;
  // One that is cut off or busy cannot know that it has caught up.
  if (!is_behind && (report.state == "waiting" || report.busy > longest_silence)) return;
  health.lag = is_behind ? report.lag + report.busy : report.lag;
  health.lag_messages = report.lag_messages;
}

FunctionHealth check_function(const std::filesystem::path& home, const Function& function,
                              bool served, TimePoint now) {
  const Function::Attempts& attempts = function.attempts;
  const bool has_process = is_locked(function.folder(home));
  const std::optional<Report> report = read_report(function.report(home));
  FunctionHealth health{.function = function, .progress = function.earlier};
  if (report) health.progress.add(report->progress);

  Verdict verdict{attempts.failures > 0 ? State::restarting : State::starting, attempts.error};
  if (!function.enabled) {
    verdict = {has_process ? State::stopping : State::disabled, ""};
  } else if (attempts.halted) {
    verdict = {State::failed, attempts.error};
  } else if (!served) {
    verdict = {State::stopped, std::string(no_server)};
  } else if (has_process && attempts.started && !attempts.retry) {
    verdict = judge_running(attempts, report, now);
    if (verdict.state == State::running || verdict.state == State::waiting) {
      take_lag(*report, health);
    }
  }
  health.state = verdict.state;
  health.error = std::move(verdict.error);
  return health;
}

JobHealth check_job(Store& store, const Job& job, bool served, TimePoint now) {
  JobHealth health{.job = job, .next_run = job.next_run(now)};
  const std::vector<Run> runs = list_runs(store, job);
  const bool is_running = !runs.empty() && runs.front().outcome == Run::Outcome::running;
  if (const std::size_t last = is_running ? 1 : 0; last < runs.size()) health.last_run = runs[last];

  if (job.enabled && health.last_run && health.last_run->outcome != Run::Outcome::succeeded) {
    health.state = State::failed;
    health.error = fmt("in run {}, {}", health.last_run->number, health.last_run->error);
  } else if (is_running) {
    health.state = State::running;
  } else if (job.enabled && !served && *health.next_run <= now) {
    health.state = State::stopped;
    health.error = fmt("it was due at {}, but {}", format_time(*health.next_run), no_server);
  } else if (job.enabled) {
    health.state = State::scheduled;
  }
  return health;
}

}  // namespace

std::string_view name_of(State state) { return state_names.at(static_cast<std::size_t>(state)); }

bool is_well(State state) { return state < State::waiting; }

Json ServerHealth::to_json() const {
  return {{"type", "server"},
          {"state", name_of(state)},
          {"ok", is_well(state)},
          {"pid", or_null(process)},
          {"error", or_null(error)}};
}

Json FunctionHealth::to_json() const {
  Json object{{"type", "pipeline"},
              {"name", function.name},
              {"collection", or_null(function.collection)},
              {"state", name_of(state)},
              {"ok", is_well(state)},
              {"enabled", function.enabled},
              {"kind", function.definition.kind},
              {"topic", function.definition.topic},
              {"tables", function.definition.tables},
              {"lag_messages", or_null(lag_messages)},
              {"lag_ms", lag ? Json(lag->count()) : Json()}};
  object.update(progress.to_json());
  object["restarts"] = function.attempts.restarts;
  object["error"] = or_null(error);
  return object;
}

Json JobHealth::to_json() const {
  return {{"type", "job"},
          {"name", job.name},
          {"state", name_of(state)},
          {"ok", is_well(state)},
          {"enabled", job.enabled},
          {"schedule", job.definition.schedule.text()},
          {"file", job.definition.file},
          {"last_run", last_run ? stored_time(last_run->started) : Json()},
          {"last_outcome", last_run ? Json(name_of(last_run->outcome)) : Json()},
          {"next_run", stored_time(next_run)},
          {"error", or_null(error)}};
}

bool Health::all_well() const {
  return is_well(server.state) && std::ranges::all_of(functions, is_well, &FunctionHealth::state) &&
         std::ranges::all_of(jobs, is_well, &JobHealth::state);
}

Health check_health(const std::filesystem::path& home, TimePoint now) {
  Health health{.server = check_server(home, now)};
  const bool served = health.server.process.has_value();
  Store store(home, Store::Access::reading);
  for (const Function& function : list_functions(store)) {
    health.functions.push_back(check_function(home, function, served, now));
    if (health.functions.back().state == State::stopped) health.server.state = State::stopped;
  }
  for (const Job& job : list_jobs(store)) {
    health.jobs.push_back(check_job(store, job, served, now));
    if (health.jobs.back().state == State::stopped) health.server.state = State::stopped;
  }
  return health;
}

}  // namespace streammill::jobs
