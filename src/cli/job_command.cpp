#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/backoff.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/output/output.h"
#include "cli/supervision.h"
#include "jobs/health.h"
#include "jobs/program.h"
#include "jobs/stored.h"

namespace streammill::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view arguments_name = "-- ARG...";
/// As `timeout` has it.
constexpr int timed_out_code = 124;

jobs::Job job_in(const Invocation& invocation, const jobs::Host& host) {
  return jobs::find_job(host.home, invocation.argument("NAME"));
}

jobs::Schedule schedule_in(const Invocation& invocation) {
  if (invocation.has("--cron") == invocation.has("--every")) {
    throw Error(ErrorCode::invalid_argument,
                "give either --cron or --every, as in --cron \"30 2 * * *\" or --every 5m.");
  }
  if (invocation.has("--every") && invocation.has("--time-zone")) {
    throw Error(ErrorCode::invalid_argument,
                "an interval is the same in every time zone. For a time of day, use --cron.");
  }
  return {.cron = invocation.value("--cron").value_or(""),
          .zone = invocation.value("--time-zone").value_or("UTC"),
          .every = invocation.duration("--every")};
}

void tell_next_run(const jobs::Host& host, const jobs::Job& job, std::string_view verb) {
  const std::optional<TimePoint> next = job.next_run(host.clock->now());
  print(fmt("{} job {}: {}. {}.\n", verb, job.name, printable(job.definition.schedule.text()),
            next ? "Its next run is at " + to_the_second(*next)
                 : "It has no next run until it is enabled"));
  if (next) warn_if_unserved(host, "it runs only by `streammill job run`");
}

void tell_of_notebook(const jobs::Run& run) {
  const std::filesystem::path notebook = jobs::executed_notebook(run.folder);
  if (exists(notebook)) note(fmt("The executed notebook is {}", notebook.native()));
}

int run_add(const Invocation& invocation) {
  const jobs::Host host = local_host();
  Call call = invocation.call();
  const jobs::Job job = jobs::add_job(host,
                                      {.name = invocation.argument("NAME"),
                                       .file = invocation.argument("FILE"),
                                       .arguments = invocation.values(arguments_name),
                                       .schedule = schedule_in(invocation),
                                       .time_limit = invocation.duration("--time-limit"),
                                       .python = invocation.value("--python").value_or(""),
                                       .replace = invocation.has("--replace")},
                                      call);
  tell_next_run(host, job, "Saved");
  return exit_code::success;
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  const jobs::Host host = local_host();
  Json rows = Json::array();
  const jobs::Health health = jobs::check_health(host.home, host.clock->now());
  for (const jobs::JobHealth& each : health.jobs) {
    Json row = each.to_json();
    for (const char* name : {"type", "ok", "error"}) row.erase(name);
    rows.push_back(std::move(row));
  }
  output.write(rows, {"name", "state", "schedule", "last_run", "last_outcome", "next_run"});
  return exit_code::success;
}

/// Prints what the program has written. Its run goes on if nobody is reading any more.
void echo(jobs::LogReader& log) {
  std::string text;
  for (const jobs::LogLine& line : log.read()) {
    if (!line.is_note) text += line.text + "\n";
  }
  try {
    print(text);
  } catch (const ClosedPipe&) {
    return;
  }
}

int run_now(const Invocation& invocation) {
  extend_interrupt_grace(2 * jobs::Launch().grace);
  const jobs::Host host = local_host();
  const jobs::Job job = job_in(invocation, host);
  const std::unique_ptr<jobs::ActiveRun> active = jobs::ActiveRun::start(host, job, false);
  if (!active) {
    throw Error(ErrorCode::invalid_config,
                fmt("the job {0} is already running. Watch it with `streammill job logs {0} "
                    "--follow`.",
                    job_in(invocation, host).name));
  }
  const jobs::Run& run = active->run();
  jobs::LogReader log(run.log());
  Call unending;
  while (!active->poll()) {
    echo(log);
    const std::vector<jobs::Job> all = jobs::list_jobs(host.home);
    if (invocation.stop().stop_requested() ||
        std::ranges::count(all, job.id, &jobs::Job::id) == 0) {
      active->stop();
    }
    pause(Duration(100), unending);
  }
  echo(log);
  tell_of_notebook(run);
  if (run.outcome == jobs::Run::Outcome::succeeded) return exit_code::success;
  // The rest is its last output, which has just been shown.
  std::string reason = run.error.substr(0, run.error.find('\n'));
  if (reason.ends_with(':')) reason.back() = '.';
  note(fmt("error: run {} of the job {} did not succeed: {}", run.number, job.name, reason));
  if (invocation.stop().stop_requested()) return interrupted_exit_code();
  if (run.outcome == jobs::Run::Outcome::timed_out) return timed_out_code;
  return std::max(run.exit_code.value_or(0), exit_code::failure);
}

int run_history(const Invocation& invocation) {
  Output output(invocation);
  const jobs::Host host = local_host();
  Json rows = Json::array();
  for (const jobs::Run& run : jobs::list_runs(host.home, job_in(invocation, host))) {
    const std::filesystem::path notebook = jobs::executed_notebook(run.folder);
    rows.push_back({{"run", run.number},
                    {"outcome", name_of(run.outcome)},
                    {"started", jobs::stored_time(run.started)},
                    {"duration_ms", run.ended ? Json((*run.ended - run.started).count()) : Json()},
                    {"exit_code", run.exit_code ? Json(*run.exit_code) : Json()},
                    {"by", run.scheduled ? "schedule" : "hand"}});
    if (exists(notebook)) rows.back()["notebook"] = notebook.native();
  }
  output.write(rows, {"run", "outcome", "started", "duration_ms", "exit_code", "by"});
  return exit_code::success;
}

/// The newest if no number is given.
std::optional<jobs::Run> find_run(const jobs::Host& host, const jobs::Job& job,
                                  std::optional<std::int64_t> number) {
  for (const jobs::Run& run : jobs::list_runs(host.home, job)) {
    if (number.value_or(run.number) == run.number) return run;
  }
  return std::nullopt;
}

int run_logs(const Invocation& invocation) {
  const jobs::Host host = local_host();
  const jobs::Job job = job_in(invocation, host);
  const std::optional<std::int64_t> number = invocation.integer("--run");
  const std::optional<jobs::Run> run = find_run(host, job, number);
  if (!run && number) {
    throw Error(ErrorCode::invalid_config,
                fmt("the job {0} has no run {1}. `streammill job history {0}` lists the last {2}.",
                    job.name, *number, jobs::kept_runs));
  }
  if (!run) {
    note(fmt("The job {} has not run yet.", job.name));
    return exit_code::success;
  }
  note(fmt("Run {} of the job {}: {}.", run->number, job.name, name_of(run->outcome)));
  if (!run->exit_code && !run->error.empty()) note(fmt("error: {}", run->error));
  show_log(invocation, job.name, run->log(), [&] {
    const std::optional<jobs::Run> current = find_run(host, job, run->number);
    return !current || current->outcome != jobs::Run::Outcome::running;
  });
  tell_of_notebook(*run);
  return exit_code::success;
}

template <bool Enabled>
int run_set_enabled(const Invocation& invocation) {
  const jobs::Host host = local_host();
  jobs::set_enabled(host, job_in(invocation, host), Enabled);
  tell_next_run(host, job_in(invocation, host), Enabled ? "Enabled" : "Disabled");
  return exit_code::success;
}

int run_remove(const Invocation& invocation) {
  const jobs::Host host = local_host();
  const jobs::Job job = job_in(invocation, host);
  Call call = invocation.call();
  jobs::remove_job(host.home, job, call);
  print(fmt("Removed job {}.\n", job.name));
  return exit_code::success;
}

Positional name_positional() { return {.name = "NAME", .help = "The job's name"}; }

/// Completes a command that acts on one job.
Command on_one_job(Command command) {
  command.examples = {fmt("streammill job {} bronze", command.name)};
  command.positionals = {name_positional()};
  return command;
}

Command add_command() {
  return {
      .name = "add",
      .summary = "Schedule a script or a notebook",
      .details =
          "The file is not copied: each run takes it as it then is. A script runs in the folder "
          "that you are in now, and a notebook in its own.",
      .examples = {"streammill job add bronze bronze.py --every 1m --time-limit 5m",
                   "streammill job add report report.ipynb --cron \"30 6 * * mon-fri\" --time-zone "
                   "Europe/Berlin",
                   "streammill job add backup backup.sh --cron @daily -- --full"},
      .positionals = {name_positional(),
                      {.name = "FILE", .help = "A .py, .ipynb or .sh file, or an executable"},
                      {.name = std::string(arguments_name),
                       .help = "Arguments for it",
                       .required = false}},
      .options = {{.name = "--cron",
                   .value = "FIELDS",
                   .help = "Minute, hour, day, month and weekday, or a name such as @daily"},
                  {.name = "--every", .value = "TIME", .help = "An interval, as in 30s or 1h"},
                  {.name = "--time-zone",
                   .value = "ZONE",
                   .help = "For --cron, as in Europe/Berlin (default: UTC)",
                   .alias = "--timezone"},
                  {.name = "--time-limit", .value = "TIME", .help = "Stop a run after this long"},
                  python_option(),
                  {.name = "--replace",
                   .help = "Replace a job of that name, and keep its history"}},
      .run = run_add};
}

Command list_command() {
  return {.name = "list",
          .summary = "List the jobs, with their last and next runs",
          .examples = {"streammill job list"},
          .options = with_output_options({}),
          .run = run_list};
}

Command run_now_command() {
  return on_one_job({.name = "run",
                     .summary = "Run a job now, and wait for it",
                     .details = "Needs no server. Shows the job's output and exits with its code, "
                                "or with 124 at its time limit.",
                     .run = run_now});
}

Command history_command() {
  return on_one_job({.name = "history",
                     .summary = fmt("List a job's last {} runs", jobs::kept_runs),
                     .options = with_output_options({}),
                     .run = run_history});
}

Command logs_command() {
  return on_one_job(
      {.name = "logs",
       .summary = "Show what a run has printed",
       .options = with_log_options(
           {{.name = "--run", .value = "N", .help = "Which run (default: the newest)"}}),
       .run = run_logs});
}

Command enable_command() {
  return on_one_job(
      {.name = "enable", .summary = "Resume a job's schedule", .run = run_set_enabled<true>});
}

Command disable_command() {
  return on_one_job({.name = "disable",
                     .summary = "Pause a job's schedule",
                     .details = "A run that has begun goes on.",
                     .run = run_set_enabled<false>});
}

Command remove_command() {
  return on_one_job({.name = "remove",
                     .summary = "Stop a job, and remove it with its history",
                     .run = run_remove});
}

}  // namespace

Command job_command() {
  return {
      .name = "job",
      .summary = "Run scripts and notebooks by a schedule",
      .examples = {"streammill job add bronze bronze.py --every 1m", "streammill job run bronze"},
      .subcommands = {add_command, list_command, run_now_command, history_command, logs_command,
                      enable_command, disable_command, remove_command}};
}

}  // namespace streammill::cli
