#include <algorithm>

#include "base/text.h"
#include "jobs/health.h"
#include "jobs/log.h"
#include "jobs/stored.h"
#include "server/routes/context.h"

// Nothing here takes code or a schedule: those are registered on the command line alone.
namespace streammill::server {
namespace {

constexpr std::int64_t usual_lines = 200;
constexpr std::int64_t most_lines = 10'000;

template <class Thing>
Thing with_id(const std::vector<Thing>& all, const Request& request, std::string_view kind) {
  const auto found = std::ranges::find(all, request.id(), &Thing::id);
  if (found == all.end()) throw not_found(kind, std::to_string(request.id()));
  return *found;
}

jobs::Function pipeline_in(const Request& request) {
  return with_id(jobs::list_functions(request.home), request, "pipeline");
}

jobs::Job job_in(const Request& request) {
  return with_id(jobs::list_jobs(request.home), request, "job");
}

Json row_of(std::int64_t id, const Json& health) {
  Json row{{"id", id}};
  row.update(health);
  row.erase("type");
  return row;
}

Reply log_of(const std::filesystem::path& file, const Request& request) {
  const std::vector<jobs::LogLine> all = jobs::LogReader(file).read();
  const std::int64_t count =
      std::min(request.parameters.value("lines", usual_lines), std::ssize(all));
  Json lines = Json::array();
  for (const jobs::LogLine& line : std::span(all).last(static_cast<std::size_t>(count))) {
    lines.push_back({{"time", line.time}, {"note", line.is_note}, {"text", line.text}});
  }
  return Reply({{"lines", lines}, {"truncated", count < std::ssize(all)}});
}

Reply list_pipelines(Context&, Request& request) {
  Json rows = Json::array();
  const jobs::Health health = jobs::check_health(request.home, request.now);
  for (const jobs::FunctionHealth& each : health.functions) {
    rows.push_back(row_of(each.function.id, each.to_json()));
  }
  return Reply(rows);
}

Reply list_jobs(Context&, Request& request) {
  Json rows = Json::array();
  const jobs::Health health = jobs::check_health(request.home, request.now);
  for (const jobs::JobHealth& each : health.jobs) {
    rows.push_back(row_of(each.job.id, each.to_json()));
  }
  return Reply(rows);
}

/// What the request asks for, which the audit log gets with the name.
bool wanted_state(Request& request, const std::string& name) {
  const bool enabled = request.body.at("enabled");
  request.audit.target = name;
  request.audit.detail = enabled ? "enabled" : "disabled";
  return enabled;
}

Reply enable_pipeline(Context&, Request& request) {
  const jobs::Function pipeline = pipeline_in(request);
  jobs::set_enabled(request.home, pipeline, wanted_state(request, pipeline.label()));
  return {};
}

Reply enable_job(Context& context, Request& request) {
  const jobs::Job job = job_in(request);
  jobs::set_enabled({.home = request.home, .clock = context.clock}, job,
                    wanted_state(request, job.name));
  return {};
}

Reply pipeline_log(Context&, Request& request) {
  return log_of(pipeline_in(request).log(request.home), request);
}

Reply list_runs(Context&, Request& request) {
  Json rows = Json::array();
  for (const jobs::Run& run : jobs::list_runs(request.home, job_in(request))) {
    rows.push_back({{"number", run.number},
                    {"outcome", name_of(run.outcome)},
                    {"scheduled", run.scheduled},
                    {"started", format_time(run.started)},
                    {"ended", jobs::stored_time(run.ended)},
                    {"exit_code", run.exit_code ? Json(*run.exit_code) : Json()},
                    {"error", run.error.empty() ? Json() : Json(run.error)}});
  }
  return Reply(rows);
}

Reply run_log(Context&, Request& request) {
  const std::int64_t number = request.parameters.at("number");
  for (const jobs::Run& run : jobs::list_runs(request.home, job_in(request))) {
    if (run.number == number) return log_of(run.log(), request);
  }
  throw not_found("run", std::to_string(number));
}

void scrape(const jobs::Health& health, Metrics& metrics) {
  metrics.gauge("supervisor_ok", "0 if the server cannot start pipelines and jobs.",
                is_well(health.server.state) ? 1 : 0);
  for (const jobs::FunctionHealth& each : health.functions) {
    const Metrics::Labels labels{{"pipeline", each.function.label()}};
    metrics.gauge("pipeline_ok", "0 if it has stopped, and should not have.",
                  is_well(each.state) ? 1 : 0, labels);
    metrics.counter("pipeline_messages_total", "Messages that it has committed.",
                    static_cast<double>(each.progress.messages), labels);
    metrics.counter("pipeline_rejected_total", "Messages that could not land.",
                    static_cast<double>(each.progress.rejected), labels);
    metrics.counter("pipeline_rescued_total", "Rows with a value that did not fit its column.",
                    static_cast<double>(each.progress.rescued), labels);
    metrics.counter("pipeline_restarts_total", "Restarts after a crash.",
                    each.function.attempts.restarts, labels);
    if (each.lag) {
      metrics.gauge("pipeline_lag_seconds", "How far it is behind its topic.",
                    std::chrono::duration<double>(*each.lag).count(), labels);
    }
    if (!each.lag_messages) continue;
    metrics.gauge("pipeline_lag", "Messages that it has yet to land.",
                  static_cast<double>(*each.lag_messages), labels);
  }
  for (const jobs::JobHealth& each : health.jobs) {
    metrics.gauge("job_ok", "0 if its last run did not succeed.", is_well(each.state) ? 1 : 0,
                  {{"job", each.job.name}});
  }
}

Schema supervised_schema() {
  std::vector<std::string> states;
  for (int state = 0; state <= static_cast<int>(jobs::State::stopped); ++state) {
    states.emplace_back(name_of(static_cast<jobs::State>(state)));
  }
  return Schema::object({{"id", Schema::integer()},
                         {"name", Schema::text()},
                         {"state", Schema::choice(states)},
                         {"ok", Schema::boolean()},
                         {"enabled", Schema::boolean()},
                         {"error", Schema::text().nullable()}});
}

Schema pipeline_schema() {
  const Schema count = Schema::integer();
  return supervised_schema()
      .with({{"collection", Schema::text().nullable()},
             {"kind", Schema::text()},
             {"topic", Schema::text()},
             {"tables", Schema::list(Schema::text())},
             {"lag_messages", count.nullable()},
             {"lag_ms", count.nullable()},
             {"last_commit", Schema::time().nullable()},
             {"messages", count},
             {"rows", count},
             {"rejected", count},
             {"rescued", count},
             {"commits", count},
             {"gaps", count},
             {"restarts", count}})
      .named("Pipeline");
}

}  // namespace

void add_job_routes(Routes& routes) {
  routes.add_metrics([home = routes.home()](Context& context, Metrics& metrics) {
    scrape(jobs::check_health(home, context.clock->now()), metrics);
  });
  const Schema text = Schema::text();
  const Schema time = Schema::time();
  const Schema enabled = Schema::object({{"enabled", Schema::boolean()}});
  const Schema::Fields last_lines{{"lines", Schema::integer().between(1, most_lines).optional()}};
  const Schema line =
      Schema::object({{"time", text},
                      {"note", Schema::boolean().about("From the supervisor, not the program.")},
                      {"text", text}});
  const Schema log =
      Schema::object({{"lines", Schema::list(line)}, {"truncated", Schema::boolean()}})
          .named("Log");
  routes.add({.id = "pipelines.list",
              .path = "/api/pipelines",
              .summary = "The registered pipelines, with their lag and progress",
              .response = Schema::list(pipeline_schema())},
             list_pipelines);
  routes.add({.id = "pipelines.set_enabled",
              .method = Method::put,
              .path = "/api/pipelines/{id}/enabled",
              .summary = "Pause or resume a pipeline, or try a failed one again",
              .request = enabled},
             enable_pipeline);
  routes.add({.id = "pipelines.log",
              .path = "/api/pipelines/{id}/log",
              .summary = "The last lines that a pipeline has printed",
              .query = last_lines,
              .response = log},
             pipeline_log);

  const Schema job = supervised_schema().with({{"schedule", text},
                                               {"file", text},
                                               {"last_run", time.nullable()},
                                               {"last_outcome", text.nullable()},
                                               {"next_run", time.nullable()}});
  routes.add({.id = "jobs.list",
              .path = "/api/jobs",
              .summary = "The scheduled jobs, with their last and next runs",
              .response = Schema::list(job.named("Job"))},
             list_jobs);
  routes.add({.id = "jobs.set_enabled",
              .method = Method::put,
              .path = "/api/jobs/{id}/enabled",
              .summary = "Pause or resume a job's schedule",
              .request = enabled},
             enable_job);
  const Schema run = Schema::object({{"number", Schema::integer()},
                                     {"outcome", text},
                                     {"scheduled", Schema::boolean()},
                                     {"started", time},
                                     {"ended", time.nullable()},
                                     {"exit_code", Schema::integer().nullable()},
                                     {"error", text.nullable()}});
  routes.add({.id = "jobs.list_runs",
              .path = "/api/jobs/{id}/runs",
              .summary = "A job's runs, newest first",
              .response = Schema::list(run.named("Run"))},
             list_runs);
  routes.add({.id = "jobs.log",
              .path = "/api/jobs/{id}/runs/{number}/log",
              .summary = "The last lines that a run has printed",
              .query = last_lines,
              .response = log},
             run_log);
}

}  // namespace streammill::server
