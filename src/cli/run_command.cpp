#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/logging.h"
#include "cli/supervision.h"
#include "engine/collections.h"
#include "jobs/python.h"

namespace streammill::cli {
namespace {

void check_choice(const Invocation& invocation, std::string_view option,
                  const std::vector<std::string>& choices) {
  const std::optional<std::string> value = invocation.value(option);
  if (!value || std::ranges::count(choices, *value) > 0) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} takes {}, not {}.", option, join(choices, " or "), in_quotes(*value)));
}

int run_file(const Invocation& invocation) {
  start_log(log_format_in(invocation));
  check_choice(invocation, "--until", {"end"});
  check_choice(invocation, "--on-gap", {"fail", "skip"});
  const CodePath path = code_path(invocation.argument("FILE"), invocation);
  std::vector<std::string> command =
      jobs::module_command(jobs::find_python(invocation.value("--python").value_or("")), "_run");
  command.insert(command.end(), {"run", jobs::find_code(path.file)});
  if (!path.name.empty()) command.push_back("--name=" + path.name);
  if (invocation.has("--coll")) find_collection(invocation.argument("--coll"));
  for (const std::string_view option :
       {"--coll", "--until", "--since", "--on-gap", "--max-reject-share", "--log-format"}) {
    if (const auto value = invocation.value(option))
      command.push_back(fmt("{}={}", option, *value));
  }
  if (invocation.has("--rebuild")) command.emplace_back("--rebuild");
  invocation.call().check();
  jobs::become(command);
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Run a Python file's publishers and datasets in the foreground",
      .details =
          "Needs no server. Ctrl-C commits what has been read. Exits with 3 where running it again "
          "would not help, as when a function keeps raising or messages have been lost.",
      .examples = {"streammill run flights.py --coll events",
                   "streammill run orders.py --until end"},
      .positionals = {{.name = "FILE",
                       .help = "FILE.py for all its pipelines, or FILE.py::NAME for one"}},
      .options = {{.name = "--until", .value = "end", .help = "Stop at what the topics hold now"},
                  {.name = "--since",
                   .value = "TIME",
                   .help = "Where new tables start: how long ago (10m), or ISO 8601"},
                  collection_option("The collection that gives the connection and namespace"),
                  pipeline_option(),
                  {.name = "--rebuild",
                   .help = "Land everything afresh, and replace the tables when that is done"},
                  {.name = "--on-gap",
                   .value = "fail|skip",
                   .help = "fail (the default), or skip messages that the broker has lost"},
                  {.name = "--max-reject-share",
                   .value = "0..1",
                   .help = "Stop if more of a batch of 1,000 or more cannot land. Default: 0.5"},
                  python_option(),
                  log_format_option()},
      .run = run_file};
}

}  // namespace streammill::cli
