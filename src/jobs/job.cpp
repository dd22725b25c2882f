#include "jobs/job.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "config/home_layout.h"
#include "config/reference.h"
#include "jobs/cron.h"
#include "jobs/files.h"
#include "jobs/program.h"
#include "jobs/python.h"
#include "jobs/stored.h"

namespace streammill::jobs {
namespace {

using Json = nlohmann::ordered_json;
using namespace std::chrono_literals;

/// A clock that is set back by less than this repeats no run. One set back by more was wrong.
constexpr Duration clock_slack = 10min;
constexpr Duration longest_interval = std::chrono::days(366);

std::int64_t stored_duration(const std::optional<Duration>& duration) {
  return duration.value_or(0ms).count();
}

std::optional<Duration> duration_in(const Json& value) {
  const Duration duration(value.get<std::int64_t>());
  return duration == 0ms ? std::nullopt : std::optional(duration);
}

std::string text_of(const Job::Definition& definition) {
  return stored_text({{"file", definition.file},
                      {"arguments", definition.arguments},
                      {"folder", definition.folder},
                      {"python", definition.python},
                      {"environment", definition.environment},
                      {"cron", definition.schedule.cron},
                      {"zone", definition.schedule.zone},
                      {"every_ms", stored_duration(definition.schedule.every)},
                      {"origin", stored_time(definition.schedule.origin)},
                      {"time_limit_ms", stored_duration(definition.time_limit)}});
}

Job::Definition definition_in(const std::string& text) {
  const Json object = Json::parse(text);
  return {.file = object.at("file"),
          .arguments = object.at("arguments"),
          .folder = object.at("folder"),
          .python = object.at("python"),
          .environment = object.at("environment"),
          .schedule = {.cron = object.at("cron"),
                       .zone = object.at("zone"),
                       .every = duration_in(object.at("every_ms")),
                       .origin = time_in(object.at("origin")).value()},
          .time_limit = duration_in(object.at("time_limit_ms"))};
}

/// As it would be typed: 1h30m.
std::string interval_text(Duration interval) {
  std::string text;
  for (const auto& [unit, name] : std::initializer_list<std::pair<Duration, std::string_view>>{
           {24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}}) {
    if (interval >= unit) text += fmt("{}{}", interval / unit, name);
    interval %= unit;
  }
  return text;
}

}  // namespace

TimePoint Schedule::after(TimePoint time) const {
  if (!every) return Cron(cron, zone).after(time);
  if (*every < 1s || *every > longest_interval) {
    throw Error(ErrorCode::invalid_argument,
                "a job's interval is from a second to a year. For what must run all the time, "
                "register a pipeline.");
  }
  return time + *every - (((time - origin) % *every) + *every) % *every;
}

std::string Schedule::text() const {
  return every ? "every " + interval_text(*every) : fmt("{} ({})", cron, zone);
}

std::optional<TimePoint> Job::next_run(TimePoint now) const {
  if (!enabled) return std::nullopt;
  return definition.schedule.after(is_ahead_of(now) ? now : served);
}

bool Job::is_ahead_of(TimePoint now) const { return served > now + clock_slack; }

std::filesystem::path Job::folder(const std::filesystem::path& home) const {
  return home / in_home::jobs / std::to_string(id);
}

Job add_job(const Host& host, const NewJob& wanted, Call& call) {
  check_name(wanted.name, "job");
  if (wanted.time_limit && *wanted.time_limit <= 0ms) {
    throw Error(ErrorCode::invalid_argument,
                "a time limit must be longer than nothing. Leave it out for no limit.");
  }
  static_cast<void>(wanted.schedule.after(host.clock->now()));
  Job::Definition definition{.file = find_code(wanted.file),
                             .arguments = wanted.arguments,
                             .folder = std::filesystem::current_path(),
                             .environment = search_paths(),
                             .schedule = wanted.schedule,
                             .time_limit = wanted.time_limit};
  definition.python = interpreter_for(definition.file, wanted.python);
  check_program(host, definition, call);

  const TimePoint now = definition.schedule.origin = host.clock->now();
  Store store(host.home, Store::Access::writing);
  const bool replaces = !store.run("select 1 from jobs where name = ?", {wanted.name}).empty();
  if (replaces && !wanted.replace) {
    throw Error(ErrorCode::invalid_config,
                fmt("there is already a job {}. Choose another name, or add --replace.",
                    in_quotes(wanted.name)));
  }
  const auto rows = store.run(
      "insert into jobs values (null, ?, ?, 1, ?) on conflict (name) do update "
      "set definition = excluded.definition, served_ms = excluded.served_ms returning id, enabled",
      {wanted.name, text_of(definition), now.time_since_epoch().count()});
  Job job{.id = std::stoll(rows.at(0)[0]),
          .name = wanted.name,
          .definition = std::move(definition),
          .enabled = rows[0][1] == "1",
          .served = now};
  // A store that was deleted and made again gives out the same ids.
  if (!replaces) discard(job.folder(host.home));
  store.commit();
  return job;
}

std::vector<Job> list_jobs(Store& store) {
  std::vector<Job> jobs;
  for (const auto& row :
       store.run("select id, name, definition, enabled, served_ms from jobs order by 2")) {
    jobs.push_back({.id = std::stoll(row[0]),
                    .name = row[1],
                    .definition = definition_in(row[2]),
                    .enabled = row[3] == "1",
                    .served = TimePoint(Duration(std::stoll(row[4])))});
  }
  return jobs;
}

std::vector<Job> list_jobs(const std::filesystem::path& home) {
  Store store(home, Store::Access::reading);
  return list_jobs(store);
}

Job find_job(const std::filesystem::path& home, const std::string& name) {
  std::vector<std::string> names;
  for (const Job& job : list_jobs(home)) {
    if (job.name == name) return job;
    names.push_back(job.name);
  }
  throw Error(ErrorCode::invalid_config, fmt("there is no job {}.{} See `streammill job list`.",
                                             in_quotes(name), did_you_mean(name, names)));
}

void set_enabled(const Host& host, const Job& job, bool enabled) {
  Store store(host.home, Store::Access::writing);
  store.run("update jobs set enabled = ?1, served_ms = ?2 where id = ?3 and enabled != ?1",
            {std::int64_t{enabled ? 1 : 0}, host.clock->now().time_since_epoch().count(), job.id});
  store.commit();
}

bool mark_served(Store& store, const Job& job, TimePoint now) {
  return !store
              .run(
                  "update jobs set served_ms = ? where id = ? and served_ms = ? and enabled "
                  "returning 1",
                  {now.time_since_epoch().count(), job.id, job.served.time_since_epoch().count()})
              .empty();
}

void remove_job(const std::filesystem::path& home, const Job& job, Call& call) {
  {
    Store store(home, Store::Access::writing);
    store.run("delete from jobs where id = ?", {job.id});
    store.run("delete from job_runs where job = ?", {job.id});
    store.commit();
  }
  discard_once_unlocked(job.folder(home), call);
}

}  // namespace streammill::jobs
