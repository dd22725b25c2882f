#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/selection_options.h"
#include "doctor/doctor.h"

namespace streammill::cli {
namespace {

using doctor::Finding;
using doctor::Status;

std::int64_t count_of(Status status, const doctor::Findings& findings) {
  return std::ranges::count(findings, status, &Finding::status);
}

void print_for_people(const doctor::Findings& findings) {
  std::vector<std::vector<std::string>> rows;
  for (const Finding& each : findings) {
    rows.push_back({std::string(name_of(each.status)), each.check,
                    each.subject.empty() ? each.detail : each.subject + ": " + each.detail});
    if (each.status > Status::skipped) rows.push_back({"", "", each.remedy});
  }
  print_rows({}, rows);
  print(fmt("\n{}, {}.\n", counted(count_of(Status::error, findings), "error"),
            counted(count_of(Status::warning, findings), "warning")));
}

void write_for_programs(const doctor::Findings& findings, Output& output) {
  auto rows = nlohmann::ordered_json::array();
  for (const Finding& each : findings) {
    rows.push_back({{"check", each.check},
                    {"subject", printable(each.subject)},
                    {"status", name_of(each.status)},
                    {"detail", printable(each.detail)},
                    {"remedy", printable(each.remedy)}});
  }
  output.write(rows, {"check", "subject", "status", "detail", "remedy"});
}

int run_doctor(const Invocation& invocation) {
  doctor::Options options{.stop = invocation.stop()};
  options.timeout = invocation.call().timeout().value_or(options.timeout);
  options.min_free_bytes =
      parsed(invocation, "--min-free", parse_bytes).value_or(options.min_free_bytes);
  Output output(invocation);
  const doctor::Findings findings = doctor::examine(options);
  const Status failing = invocation.has("--strict") ? Status::warning : Status::error;
  const bool failed =
      std::ranges::any_of(findings, [&](const Finding& each) { return each.status >= failing; });
  const int code = failed ? exit_code::failure : exit_code::success;
  try {
    if (output.format() == OutputFormat::table) {
      print_for_people(findings);
    } else {
      write_for_programs(findings, output);
    }
  } catch (const ClosedPipe&) {
    // `doctor | head -1` must not turn a failure into success.
    return code;
  }
  return code;
}

}  // namespace

Command doctor_command() {
  const doctor::Options usual;
  return {.name = "doctor",
          .summary = "Check the home folder, disk space, the profiles and the catalog",
          .details =
              "Each fault comes with its remedy. It creates and migrates nothing, so it is safe "
              "beside a running server. Exits with 1 if it finds an error.",
          .examples = {"streammill doctor", "streammill doctor --strict --min-free 20GB -o jsonl"},
          .options = {{.name = "--strict", .help = "Exit with 1 for a warning too"},
                      {.name = "--min-free",
                       .value = "SIZE",
                       .help = fmt("Less free space is a warning, and under a tenth of it an "
                                   "error. Default: {}",
                                   format_bytes(usual.min_free_bytes))},
                      {.name = "--timeout",
                       .value = "TIME",
                       .help = fmt("For each profile, and for the catalog. Default: {}",
                                   format_duration(usual.timeout))},
                      output_format_option()},
          .run = run_doctor};
}

}  // namespace streammill::cli
