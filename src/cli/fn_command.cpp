#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/supervision.h"
#include "engine/collections.h"
#include "jobs/files.h"
#include "jobs/health.h"
#include "jobs/registration.h"

namespace streammill::cli {
namespace {

jobs::Function function_in(const Invocation& invocation, const jobs::Host& host) {
  return jobs::find_function(host.home, either(invocation, "NAME", "--name"),
                             invocation.value("--coll"));
}

void warn_of_variables() {
  std::vector<std::string> names;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("STREAMMILL_KAFKA_")) {
      names.emplace_back(variable.substr(0, variable.find('=')));
    }
  }
  if (names.empty()) return;
  warn(
      fmt("a function gets the server's environment, not this one. If it needs them, start the "
          "server with these too: {}.",
          join(names, ", ")));
}

int run_register(const Invocation& invocation) {
  const CodePath path = code_path(either(invocation, "FILE", "--path"), invocation);
  const jobs::Host host = local_host();
  Call call = invocation.call();
  const jobs::Registered registered =
      jobs::register_functions(host,
                               {.file = path.file,
                                .name = path.name,
                                .collection = invocation.value("--coll").value_or(""),
                                .python = invocation.value("--python").value_or(""),
                                .disabled = invocation.has("--disabled"),
                                .update = invocation.has("--update")},
                               call);
  bool any_enabled = false;
  for (const jobs::Function& function : registered.functions) {
    any_enabled = any_enabled || function.enabled;
    const std::string sentence =
        fmt("{} {}, which lands {} in {}.{}", function.revision > 1 ? "Updated" : "Registered",
            function.label(), function.definition.topic, join(function.definition.tables, ", "),
            function.enabled
                ? ""
                : " It is disabled; start it with: streammill fn enable " + function.label());
    print(printable(sentence) + "\n");
  }
  for (const std::string& warning : registered.warnings) warn(warning);
  warn_of_variables();
  if (any_enabled) warn_if_unserved(host, "nothing lands");
  return exit_code::success;
}

int run_enable(const Invocation& invocation) {
  const jobs::Host host = local_host();
  const jobs::Function function = function_in(invocation, host);
  jobs::set_enabled(host.home, function, true);
  print(fmt("Enabled {}.\n", printable(function.label())));
  warn_if_unserved(host, "nothing lands");
  return exit_code::success;
}

int run_disable(const Invocation& invocation) {
  const jobs::Host host = local_host();
  const jobs::Function function = function_in(invocation, host);
  jobs::set_enabled(host.home, function, false);
  Call call = invocation.call();
  if (!jobs::await_unlocked(function.folder(host.home), call)) {
    throw Error(ErrorCode::timeout,
                fmt("{} is disabled, but its process has not stopped. See `streammill status`.",
                    function.label()));
  }
  print(fmt("Disabled {}.\n", printable(function.label())));
  return exit_code::success;
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  const jobs::Host host = local_host();
  const std::optional<std::string> collection = invocation.value("--coll");
  if (collection && !collection->empty()) find_collection(*collection);
  auto rows = nlohmann::ordered_json::array();
  const jobs::Health health = jobs::check_health(host.home, host.clock->now());
  for (const jobs::FunctionHealth& each : health.functions) {
    const jobs::Function& function = each.function;
    if (collection && *collection != function.collection) continue;
    rows.push_back({{"collection", function.collection},
                    {"name", function.name},
                    {"state", name_of(each.state)},
                    {"enabled", function.enabled},
                    {"kind", function.definition.kind},
                    {"topic", function.definition.topic},
                    {"tables", join(function.definition.tables, ",")},
                    {"file", function.definition.source},
                    {"python", function.definition.python}});
  }
  output.write(rows, {"collection", "name", "state", "enabled", "kind", "topic", "tables", "file",
                      "python"});
  return exit_code::success;
}

int run_logs(const Invocation& invocation) {
  const jobs::Host host = local_host();
  const jobs::Function function = function_in(invocation, host);
  if (!exists(function.log(host.home))) note(fmt("{} has not run yet.", function.label()));
  show_log(invocation, function.label(), function.log(host.home),
           [&] { return !exists(function.folder(host.home)); });
  return exit_code::success;
}

int run_remove(const Invocation& invocation) {
  const jobs::Host host = local_host();
  const jobs::Function function = function_in(invocation, host);
  Call call = invocation.call();
  jobs::remove_function(host.home, function, call);
  print(fmt("Removed {}. Its tables stay.\n", printable(function.label())));
  return exit_code::success;
}

/// Completes a command that acts on one function.
Command on_one_function(Command command) {
  command.examples = {fmt("streammill fn {} --coll events --name flights", command.name),
                      fmt("streammill fn {} flights", command.name)};
  command.positionals = {{.name = "NAME", .help = "The function's name", .required = false}};
  command.options.push_back(collection_option("Its collection, if the name is in several"));
  command.options.push_back(
      {.name = "--name", .value = "NAME", .help = "Another way to give NAME"});
  return command;
}

Command register_command() {
  return {.name = "register",
          .summary = "Have the server run a file's publishers and datasets",
          .details =
              "Keeps a copy of the file and of what it uses from its folder, so edits change "
              "nothing until you register it again. That restarts it, unless it is disabled.",
          .examples = {"streammill fn register --coll events --path flights.py::flights",
                       "streammill fn register orders.py --disabled"},
          .positionals = {{.name = "FILE",
                           .help = "FILE.py for all its pipelines, or FILE.py::NAME for one",
                           .required = false}},
          .options = {{.name = "--path", .value = "FILE", .help = "Another way to give FILE"},
                      collection_option("The collection that gives the connection and namespace"),
                      pipeline_option(),
                      {.name = "--disabled", .help = "Do not start it yet"},
                      {.name = "--update",
                       .help = "Replace a function of the same name that came from another file"},
                      python_option()},
          .run = run_register};
}

Command enable_command() {
  return on_one_function({.name = "enable",
                          .summary = "Resume a function, or try a failed one again",
                          .run = run_enable});
}

Command disable_command() {
  return on_one_function({.name = "disable",
                          .summary = "Pause a function",
                          .details = "Returns once it has committed what it holds, and stopped.",
                          .run = run_disable});
}

Command list_command() {
  return {.name = "list",
          .summary = "List the registered functions",
          .examples = {"streammill fn list --coll events"},
          .options = with_output_options({collection_option("Only this collection's")}),
          .run = run_list};
}

Command logs_command() {
  return on_one_function({.name = "logs",
                          .summary = "Show what a function has printed",
                          .options = with_log_options({}),
                          .run = run_logs});
}

Command remove_command() {
  return on_one_function({.name = "remove",
                          .summary = "Stop a function, and remove its code and logs",
                          .details = "Its tables stay, with the positions that they have reached.",
                          .run = run_remove});
}

}  // namespace

Command fn_command() {
  return {.name = "fn",
          .summary = "Register, pause and resume the pipelines that the server runs",
          .examples = {"streammill fn register --coll events --path flights.py",
                       "streammill fn disable --coll events --name flights"},
          .subcommands = {register_command, enable_command, disable_command, list_command,
                          logs_command, remove_command}};
}

}  // namespace streammill::cli
