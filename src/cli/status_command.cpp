#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/supervision.h"
#include "jobs/health.h"

namespace streammill::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string time_text(const std::optional<TimePoint>& time) {
  return time ? to_the_second(*time) : "-";
}

std::string lag_text(const jobs::FunctionHealth& health) {
  if (!health.lag) return "-";
  if (!health.lag_messages) return format_duration(*health.lag);
  if (*health.lag_messages == 0) return "0";
  return fmt("{} ({})", with_commas(*health.lag_messages), format_duration(*health.lag));
}

void print_section(const std::vector<std::string>& header, const Rows& rows) {
  if (rows.empty()) return;
  print("\n");
  print_rows(header, rows);
}

/// A paragraph, or nothing if `text` is empty.
std::string remark(std::string_view subject, std::string_view text) {
  if (text.empty()) return "";
  return jobs::printable_lines(fmt("\n{}: {}\n", subject, join(split(text, '\n'), "\n  ")));
}

std::string losses_of(const jobs::Progress& progress) {
  std::vector<std::string> parts;
  if (progress.rescued > 0) {
    parts.push_back(fmt("{} with a value in _sm_rescued", counted(progress.rescued, "row")));
  }
  if (progress.gaps > 0) parts.push_back(fmt("{} skipped", counted(progress.gaps, "gap")));
  return join(parts, ", ");
}

void print_for_people(const jobs::Health& health) {
  const jobs::ServerHealth& server = health.server;
  print(server.process ? fmt("Server: {}, as process {}.\n", name_of(server.state), *server.process)
                       : "Server: not running.\n");
  if (health.functions.empty() && health.jobs.empty()) print("There are no pipelines or jobs.\n");
  std::string remarks = remark("the server", server.error);
  Rows pipelines;
  for (const jobs::FunctionHealth& each : health.functions) {
    const std::string label = each.function.label();
    pipelines.push_back({label, std::string(name_of(each.state)), lag_text(each),
                         time_text(each.progress.last_commit), with_commas(each.progress.rows),
                         with_commas(each.progress.rejected),
                         with_commas(each.function.attempts.restarts)});
    const std::string way_on = each.state == jobs::State::failed
                                   ? "\nOnce that is mended, register it again or run: "
                                     "streammill fn enable " +
                                         label
                                   : "";
    remarks += remark(label, each.error + way_on) + remark(label, losses_of(each.progress));
  }
  Rows scheduled;
  for (const jobs::JobHealth& each : health.jobs) {
    scheduled.push_back(
        {each.job.name, std::string(name_of(each.state)), each.job.definition.schedule.text(),
         each.last_run
             ? fmt("{} {}", time_text(each.last_run->started), name_of(each.last_run->outcome))
             : "-",
         time_text(each.next_run)});
    remarks += remark(each.job.name, each.error);
  }
  print_section({"pipeline", "state", "lag", "last commit", "rows", "rejected", "restarts"},
                pipelines);
  print_section({"job", "state", "schedule", "last run", "next run"}, scheduled);
  print(remarks);
}

void write_for_programs(const jobs::Health& health, Output& output) {
  auto rows = nlohmann::ordered_json::array();
  rows.push_back(health.server.to_json());
  for (const jobs::FunctionHealth& each : health.functions) rows.push_back(each.to_json());
  for (const jobs::JobHealth& each : health.jobs) rows.push_back(each.to_json());
  if (output.format() != OutputFormat::jsonl) {
    output.write(rows, {"type", "name", "state", "ok"});
    return;
  }
  for (const auto& row : rows) output.write_json(row);
}

int run_status(const Invocation& invocation) {
  Output output(invocation);
  const jobs::Host host = local_host();
  const jobs::Health health = jobs::check_health(host.home, host.clock->now());
  const int code = health.all_well() ? exit_code::success : exit_code::failure;
  try {
    if (output.format() == OutputFormat::table) {
      print_for_people(health);
    } else {
      write_for_programs(health, output);
    }
  } catch (const ClosedPipe&) {
    // `status | head -1` must not turn a failure into success.
    return code;
  }
  return code;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show how the server, the pipelines and the jobs are doing",
          .details =
              "Exits with 1 if something has stopped: a pipeline that is failed, restarting, "
              "waiting, silent or without a server, or a job that is overdue or whose last run did "
              "not succeed.",
          .examples = {"streammill status", "streammill status --output jsonl"},
          .options = {output_format_option()},
          .run = run_status};
}

}  // namespace streammill::cli
