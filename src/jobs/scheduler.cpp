#include "jobs/scheduler.h"

#include <algorithm>
#include <exception>

#include "base/text.h"

namespace streammill::jobs {

void Scheduler::step() {
  const std::vector<Job> jobs = list_jobs(host_.home);
  for (const auto& [id, running] : running_) {
    if (std::ranges::find(jobs, id, &Job::id) == jobs.end()) running.active->stop();
  }
  collect_ended();
  // One job's fault must not hold up those after it.
  std::exception_ptr fault;
  for (const Job& job : jobs) {
    try {
      start_if_due(job);
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
  }
  if (fault) std::rethrow_exception(fault);
}

bool Scheduler::wind_down() {
  for (const auto& [id, running] : running_) running.active->stop();
  collect_ended();
  return running_.empty();
}

void Scheduler::collect_ended() {
  for (auto entry = running_.begin(); entry != running_.end();) {
    const auto& [name, active] = entry->second;
    if (!active->poll()) {
      ++entry;
      continue;
    }
    const Run& run = active->run();
    host_.say(run.outcome == Run::Outcome::succeeded ? LogLevel::info : LogLevel::warning,
              fmt("run {} of the job {} ended after {}: {}.", run.number, name,
                  format_duration(run.ended.value() - run.started), name_of(run.outcome)));
    entry = running_.erase(entry);
  }
}

void Scheduler::start_if_due(const Job& job) {
  if (!job.enabled || running_.contains(job.id)) return;
  const TimePoint now = host_.clock->now();
  if (job.is_ahead_of(now)) {
    Store store(host_.home, Store::Access::writing);
    mark_served(store, job, now);
    store.commit();
  }
  if (job.next_run(now).value() > now) return;
  if (std::unique_ptr<ActiveRun> active = ActiveRun::start(host_, job, true)) {
    host_.say(LogLevel::info,
              fmt("run {} of the job {} was started.", active->run().number, job.name));
    running_[job.id] = {.name = job.name, .active = std::move(active)};
  }
}

}  // namespace streammill::jobs
