#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "engine/settings.h"

namespace streammill::cli {
namespace {

std::string ask_for(const std::string& name, Call call) {
  std::string line = ask_unseen(fmt("Value of {} (not shown): ", name), call);
  if (line.size() == max_answer_bytes ||
      (line.starts_with("-----BEGIN") && line.find("-----END") == std::string::npos)) {
    throw Error(ErrorCode::invalid_argument,
                fmt("a prompt takes one line of under {} bytes. Nothing was saved. Use: streammill "
                    "secret set {} < FILE",
                    max_answer_bytes, name));
  }
  return line;
}

int run_set(const Invocation& invocation) {
  const std::string& name = invocation.argument("NAME");
  check_name(name, "secret");
  const std::string bytes = is_terminal(STDIN_FILENO) ? ask_for(name, invocation.call())
                                                      : read_standard_input(4 * max_secret_bytes);
  const SavedText text(bytes, "the value");
  const std::string_view value = text.utf8();
  settings::set_secret(name, value.substr(0, value.find_last_not_of("\r\n") + 1));
  print(fmt("Saved secret {0}. In a profile, write sm:{0}\n", name));
  return exit_code::success;
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  auto rows = nlohmann::ordered_json::array();
  for (const auto& [secret, profiles] : settings::list_secrets()) {
    rows.push_back({{"name", secret.name},
                    {"updated", format_time(secret.updated)},
                    {"used_by", join(profiles, ", ")}});
  }
  output.write(rows, {"name", "updated", "used_by"});
  return exit_code::success;
}

int run_remove(const Invocation& invocation) {
  const std::string& name = invocation.argument("NAME");
  warn(settings::remove_secret(name));
  print(fmt("Removed secret {}.\n", name));
  return exit_code::success;
}

Positional name_positional() { return {.name = "NAME", .help = "The secret's name"}; }

Command set_command() {
  return {.name = "set",
          .summary = "Save a secret from a prompt or standard input",
          .details =
              "The value is never an argument, where other users and the shell's history "
              "would see it. Line ends at its end are dropped.",
          .examples = {"streammill secret set KAFKA_PASSWORD",
                       "streammill secret set CLIENT_KEY < client.key"},
          .positionals = {name_positional()},
          .run = run_set};
}

Command list_command() {
  return {.name = "list",
          .summary = "List the secrets' names, and the profiles that use them",
          .examples = {"streammill secret list"},
          .options = with_output_options({}),
          .run = run_list};
}

Command remove_command() {
  return {.name = "remove",
          .summary = "Remove a secret",
          .examples = {"streammill secret remove KAFKA_PASSWORD"},
          .positionals = {name_positional()},
          .run = run_remove};
}

}  // namespace

Command secret_command() {
  return {.name = "secret",
          .summary = "Keep passwords encrypted, for profiles to refer to",
          .examples = {"streammill secret set KAFKA_PASSWORD"},
          .subcommands = {set_command, list_command, remove_command}};
}

}  // namespace streammill::cli
