#include "jobs/supervisor.h"

#include <algorithm>

#include "base/text.h"
#include "jobs/files.h"
#include "jobs/python.h"

namespace streammill::jobs {
namespace {

Launch launch_of(const std::filesystem::path& home, const Function& function, int lock) {
  const std::filesystem::path file = function.folder(home) / function.definition.copy;
  std::vector<std::string> command = module_command(function.definition.python, "_run");
  command.insert(command.end(), {"run", file, "--name=" + function.name,
                                 "--status-file=" + function.report(home).native()});
  if (!function.collection.empty()) command.push_back("--coll=" + function.collection);
  return {.command = std::move(command),
          .folder = file.parent_path(),
          .environment = environment_for(home, function.definition.environment),
          .log = function.log(home),
          .source = function.label(),
          .grace = Supervisor::grace,
          .lock = lock};
}

}  // namespace

void Supervisor::step() {
  std::vector<Function> functions = list_functions(host_.home);
  for (auto entry = running_.begin(); entry != running_.end();) {
    Running& running = entry->second;
    const auto function = std::ranges::find(functions, entry->first, &Function::id);
    const bool wanted = function != functions.end() && function->revision == running.revision;
    const bool ended = wanted ? watch(running, *function) : stop(running);
    entry = ended ? running_.erase(entry) : std::next(entry);
  }
  for (Function& function : functions) {
    if (is_due(function)) start(function);
  }
}

bool Supervisor::wind_down() {
  for (auto entry = running_.begin(); entry != running_.end();) {
    entry = stop(entry->second) ? running_.erase(entry) : std::next(entry);
  }
  return running_.empty();
}

bool Supervisor::stop(Running& running) const {
  if (!std::exchange(running.stopping, true)) running.child->stop();
  const std::optional<Exit> exit = running.child->poll();
  if (exit) host_.say(LogLevel::info, fmt("{} was stopped, and {}.", running.label, exit->text()));
  return exit.has_value();
}

bool Supervisor::watch(Running& running, Function& function) {
  if (const std::optional<Exit> exit = running.child->poll()) {
    const std::optional<Report> report = read_report(function.report(host_.home));
    count_failure(function, exit->code == needs_a_person, exit->text(),
                  report && !report->error.empty() ? report->error : exit->last_words);
    return true;
  }
  Function::Attempts& attempts = function.attempts;
  if (attempts.failures > 0 && host_.clock->now() - attempts.started.value() >= settling_time) {
    attempts = {.started = attempts.started, .restarts = attempts.restarts};
    save_attempts(host_.home, function);
  }
  return false;
}

bool Supervisor::is_due(const Function& function) const {
  if (!function.enabled || running_.contains(function.id)) return false;
  if (!tried_.contains(function.id)) return true;
  if (!function.attempts.retry) return !function.attempts.halted;
  // A longer wait than we ever ask for means that the clock was set back.
  const Duration wait = *function.attempts.retry - host_.clock->now();
  return wait <= Duration::zero() || wait > longest_pause;
}

void Supervisor::start(Function& function) {
  tried_.insert(function.id);
  try {
    // A killed server's child may still be on its way out.
    std::optional<Descriptor> lock = try_lock(function.folder(host_.home));
    if (!lock) return;
    const std::filesystem::path report_file = function.report(host_.home);
    Function starting = function;
    if (const auto report = read_report(report_file)) starting.earlier.add(report->progress);
    if (std::exchange(starting.attempts.retry, std::nullopt)) ++starting.attempts.restarts;
    starting.attempts.halted = false;
    starting.attempts.started = host_.clock->now();
    if (!save_attempts(host_.home, starting)) return;
    function = std::move(starting);
    discard(report_file);
    discard_old_copies(host_.home, function);
    std::unique_ptr<Child> child = host_.launch(launch_of(host_.home, function, lock->number()));
    running_[function.id] = {.label = function.label(),
                             .revision = function.revision,
                             .lock = std::move(*lock),
                             .child = std::move(child)};
    host_.say(LogLevel::info, fmt("{} was started.", function.label()));
  } catch (const std::exception& error) {
    count_failure(function, false, "could not be started", printable(error.what()));
  }
}

void Supervisor::count_failure(Function& function, bool halts, const std::string& what,
                               const std::string& detail) {
  Function::Attempts& attempts = function.attempts;
  const Duration pause =
      std::min(first_pause * (1 << std::min(attempts.failures, 16)), longest_pause);
  ++attempts.failures;
  attempts.halted = halts;
  attempts.retry = halts ? std::nullopt : std::optional(host_.clock->now() + pause);
  attempts.error = detail.empty() ? fmt("it {}.", what) : fmt("it {}:\n{}", what, detail);
  save_attempts(host_.home, function);
  host_.say(halts ? LogLevel::error : LogLevel::warning,
            fmt("{} {}, and {}. See `streammill status`.", function.label(), what,
                halts ? "stays stopped until it is enabled or registered again"
                      : "restarts in " + format_duration(pause)));
}

}  // namespace streammill::jobs
