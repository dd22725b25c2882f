#include "jobs/runs.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "jobs/files.h"
#include "jobs/program.h"
#include "jobs/python.h"

namespace streammill::jobs {
namespace {

constexpr auto outcome_names =
    std::to_array<std::string_view>({"running", "succeeded", "failed", "timed_out", "interrupted"});
constexpr std::string_view abandoned = "the process that started it was killed.";

std::int64_t stored(TimePoint time) { return time.time_since_epoch().count(); }

TimePoint time_of(const std::string& text) { return TimePoint(Duration(std::stoll(text))); }

/// Adds a run to the history, and drops what is then too old. The caller holds the job's lock.
Run begin_run(Store& store, const Job& job, bool scheduled, TimePoint now) {
  store.run(
      "update job_runs set outcome = 'interrupted', error = ? where job = ? and outcome = "
      "'running'",
      {abandoned, job.id});
  const auto rows = store.run(
      "insert into job_runs select ?1, coalesce(max(number), 0) + 1, ?2, ?3, null, 'running', "
      "null, '' from job_runs where job = ?1 returning number",
      {job.id, std::int64_t{scheduled ? 1 : 0}, stored(now)});
  const std::int64_t number = std::stoll(rows.at(0).at(0));
  const std::filesystem::path folder = job.folder(store.home());
  for (const auto& old :
       store.run("delete from job_runs where job = ? and number <= ? returning number",
                 {job.id, number - kept_runs})) {
    discard(folder / old[0]);
  }
  return {.number = number, .scheduled = scheduled, .started = now, .folder = folder / rows[0][0]};
}

}  // namespace

std::string_view name_of(Run::Outcome outcome) {
  return outcome_names.at(static_cast<std::size_t>(outcome));
}

std::vector<Run> list_runs(Store& store, const Job& job) {
  std::vector<Run> runs;
  const std::filesystem::path folder = job.folder(store.home());
  for (const auto& row :
       store.run("select number, scheduled, started_ms, ended_ms, outcome, exit_code, error from "
                 "job_runs where job = ? order by 1 desc",
                 {job.id})) {
    Run run{.number = std::stoll(row[0]),
            .scheduled = row[1] == "1",
            .started = time_of(row[2]),
            .outcome = static_cast<Run::Outcome>(std::ranges::find(outcome_names, row[4]) -
                                                 outcome_names.begin()),
            .error = row[6],
            .folder = folder / row[0]};
    if (!row[3].empty()) run.ended = time_of(row[3]);
    if (!row[5].empty()) run.exit_code = std::stoi(row[5]);
    // No run can end unseen meanwhile: it could not commit its outcome while we read.
    if (run.outcome == Run::Outcome::running && !is_locked(folder)) {
      run.outcome = Run::Outcome::interrupted;
      run.error = abandoned;
    }
    runs.push_back(std::move(run));
  }
  return runs;
}

std::vector<Run> list_runs(const std::filesystem::path& home, const Job& job) {
  Store store(home, Store::Access::reading);
  return list_runs(store, job);
}

std::unique_ptr<ActiveRun> ActiveRun::start(const Host& host, const Job& job, bool scheduled) {
  std::optional<Descriptor> lock = try_lock(job.folder(host.home));
  if (!lock) return nullptr;
  std::unique_ptr<ActiveRun> active;
  {
    const TimePoint now = host.clock->now();
    Store store(host.home, Store::Access::writing);
    if (store.run("select 1 from jobs where id = ?", {job.id}).empty()) return nullptr;
    if (scheduled && !mark_served(store, job, now)) return nullptr;
    active = std::make_unique<ActiveRun>(host, job.id, begin_run(store, job, scheduled, now),
                                         std::move(*lock));
    store.commit();
  }
  Run& run = active->run_;
  try {
    make_private_folder(run.folder);
    active->child_ =
        host.launch({.command = command_for(job.definition, run.folder),
                     .folder = job.definition.folder,
                     .environment = environment_for(host.home, job.definition.environment),
                     .log = run.log(),
                     .time_limit = job.definition.time_limit,
                     .lock = active->lock_.number()});
  } catch (const std::exception& error) {
    run.outcome = Run::Outcome::failed;
    run.error = fmt("it could not be started: {}", printable(error.what()));
  }
  return active;
}

ActiveRun::ActiveRun(Host host, std::int64_t job, Run run, Descriptor lock)
    : host_(std::move(host)), job_(job), run_(std::move(run)), lock_(std::move(lock)) {}

bool ActiveRun::poll() {
  if (run_.outcome == Run::Outcome::running) {
    const std::optional<Exit> exit = child_->poll();
    if (!exit) return false;
    conclude(*exit);
  }
  if (!lock_) return true;
  run_.ended = run_.ended.value_or(host_.clock->now());
  Store store(host_.home, Store::Access::writing);
  store.run(
      "update job_runs set ended_ms = ?, outcome = ?, exit_code = nullif(?, -1), error = ? "
      "where job = ? and number = ?",
      {stored(*run_.ended), name_of(run_.outcome), std::int64_t{run_.exit_code.value_or(-1)},
       run_.error, job_, run_.number});
  store.commit();
  lock_ = Descriptor();
  return true;
}

void ActiveRun::stop() {
  if (!child_ || stopping_ || child_->poll()) return;
  stopping_ = true;
  child_->stop();
}

void ActiveRun::conclude(const Exit& exit) {
  run_.exit_code = exit.code;
  if (exit.timed_out) {
    run_.outcome = Run::Outcome::timed_out;
  } else if (stopping_) {
    run_.outcome = Run::Outcome::interrupted;
  } else {
    run_.outcome = exit.code == 0 ? Run::Outcome::succeeded : Run::Outcome::failed;
  }
  if (run_.outcome == Run::Outcome::succeeded) return;
  const std::string what = run_.outcome == Run::Outcome::interrupted
                               ? "was stopped before it had finished"
                               : exit.text();
  run_.error =
      exit.last_words.empty() ? fmt("it {}.", what) : fmt("it {}:\n{}", what, exit.last_words);
}

}  // namespace streammill::jobs
