#include <nlohmann/json.hpp>

#include "base/small_file.h"
#include "base/text.h"
#include "cli/check_report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "config/profile_text.h"
#include "engine/connect.h"
#include "engine/profile_check.h"
#include "engine/remote_profiles.h"
#include "engine/settings.h"

namespace streammill::cli {
namespace {

Positional name_positional() { return {.name = "NAME", .help = "The profile's name"}; }

Option format_option(std::string_view usual) {
  return {.name = "--format", .value = "json|yaml", .help = fmt("Default: {}", usual)};
}

int run_template(const Invocation& invocation) {
  const std::string type =
      invocation.value("TYPE").value_or(invocation.value("--type").value_or("kafka"));
  print(profile_template(parse_broker_type(type),
                         parse_profile_format(invocation.value("--format").value_or("yaml"))));
  return exit_code::success;
}

int run_add(const Invocation& invocation) {
  const std::string& name = invocation.argument("NAME");
  const std::optional<std::string> file = invocation.value("--file");
  if (!file) {
    throw Error(ErrorCode::invalid_argument,
                "--file is missing. `streammill profile template > FILE` writes one to fill in.");
  }
  const settings::Saved saved =
      settings::add_profile(name,
                            *file == "-" ? parse_profile(read_standard_input(max_profile_bytes))
                                         : settings::read_profile_file(*file),
                            invocation.has("--replace"));
  for (const std::string& warning : saved.warnings) warn(warning);
  for (const std::string& sentence : saved.moved) note(sentence);
  print(fmt("Saved profile {0}. Try it with: streammill profile test {1}{0}\n", name,
            uses_remote_profiles() ? local_profile_prefix : ""));
  return exit_code::success;
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  auto rows = nlohmann::ordered_json::array();
  Call call = invocation.call();
  for (const ProfileSummary& each : available_profiles(call)) {
    rows.push_back({{"name", each.name}, {"type", name_of(each.type)}, {"address", each.address}});
  }
  output.write(rows, {"name", "type", "address"});
  return exit_code::success;
}

int run_test(const Invocation& invocation) {
  Call call = invocation.call();
  return report(check_profile(find_profile(invocation.argument("PROFILE"), call),
                              invocation.value("--topic"), call));
}

int run_remove(const Invocation& invocation) {
  const std::string& name = invocation.argument("NAME");
  const std::vector<std::string> secrets = settings::remove_profile(name);
  print(fmt("Removed profile {}{}{}.\n", name,
            secrets.empty() ? "" : ", and the secrets moved out of it: ", join(secrets, ", ")));
  return exit_code::success;
}

int run_export(const Invocation& invocation) {
  const ProfileFormat format = parse_profile_format(invocation.value("--format").value_or("json"));
  print(profile_text(settings::load_profile(invocation.argument("NAME")), format));
  return exit_code::success;
}

Command template_command() {
  return {.name = "template",
          .summary = "Print a profile to fill in",
          .examples = {"streammill profile template > prod.yaml",
                       "streammill profile template redpanda --format json"},
          .positionals = {{.name = "TYPE",
                           .help = "kafka (the default), redpanda, pulsar, nats or kinesis",
                           .required = false}},
          .options = {{.name = "--type",
                       .value = "kafka|redpanda|pulsar|nats|kinesis",
                       .help = "Another way to give TYPE"},
                      format_option("yaml")},
          .run = run_template};
}

Command add_command() {
  return {.name = "add",
          .summary = "Save a profile from a file",
          .details =
              "The file is JSON, YAML, or the client.properties that a managed cluster hands "
              "out. Passwords in it are moved to the secret store.",
          .examples = {"streammill profile add prod --file prod.yaml",
                       "streammill profile add cloud --file client.properties --replace"},
          .positionals = {name_positional()},
          .options = {{.name = "--file",
                       .value = "FILE",
                       .help = "The file to read, or - for standard input",
                       .alias = "-f"},
                      {.name = "--replace", .help = "Replace a profile of that name"}},
          .run = run_add};
}

Command list_command() {
  return {.name = "list",
          .summary = "List the saved profiles, or with STREAMMILL_URL the server's",
          .examples = {"streammill profile list"},
          .options = with_output_options({}),
          .run = run_list};
}

Command test_command() {
  return {
      .name = "test",
      .summary = "Try a profile, and say which step fails",
      .details = "Also creates the profile's bootstrap topics.",
      .examples = {"streammill profile test prod", "streammill profile test prod --topic orders"},
      .positionals = {profile_positional()},
      .options = {{.name = "--topic", .value = "TOPIC", .help = "Also try reading this topic"},
                  timeout_option()},
      .run = run_test};
}

Command remove_command() {
  return {
      .name = "remove",
      .summary = "Remove a profile",
      .details = "Passwords that were moved out of it go too, unless another profile uses them.",
      .examples = {"streammill profile remove prod"},
      .positionals = {name_positional()},
      .run = run_remove};
}

Command export_command() {
  return {.name = "export",
          .summary = "Print a profile, with references in place of its secrets",
          .examples = {"streammill profile export prod --format yaml > prod.yaml"},
          .positionals = {name_positional()},
          .options = {format_option("json")},
          .run = run_export};
}

}  // namespace

Command profile_command() {
  return {.name = "profile",
          .summary = "Save and test the ways to your clusters",
          .examples = {"streammill profile add prod --file client.properties",
                       "streammill profile test prod"},
          .subcommands = {template_command, add_command, list_command, test_command, remove_command,
                          export_command}};
}

}  // namespace streammill::cli
