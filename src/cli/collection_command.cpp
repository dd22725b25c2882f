#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/supervision.h"
#include "config/profile_text.h"
#include "engine/collections.h"
#include "engine/connect.h"
#include "engine/settings.h"

namespace streammill::cli {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

std::string name_in(const Invocation& invocation) { return either(invocation, "NAME", "--name"); }

Positional name_positional() {
  return {.name = "NAME", .help = "The collection's name", .required = false};
}

Option name_option() {
  return {.name = "--name", .value = "NAME", .help = "Another way to give NAME"};
}

int run_template(const Invocation& invocation) {
  const std::string text =
      connection_template(parse_broker_type(invocation.value("--type").value_or("kafka")));
  const std::string name = invocation.value("--file").value_or("-");
  if (name == "-") {
    print(text);
    return exit_code::success;
  }
  if (std::filesystem::is_regular_file(name) && !invocation.has("--replace")) {
    throw Error(ErrorCode::io,
                fmt("{} is already there. Name another file, or add --replace.", in_quotes(name)));
  }
  OutputFile file(name, invocation.stop());
  file.write(text);
  file.commit();
  print(
      fmt("Wrote {0}. Fill it in, then: streammill collection create --name NAME --conn-file {0}\n",
          printable(name)));
  return exit_code::success;
}

int run_create(const Invocation& invocation) {
  NewCollection wanted{.name = name_in(invocation),
                       .group = invocation.value("--group").value_or(""),
                       .replace = invocation.has("--replace")};
  const std::optional<std::string> file = invocation.value("--conn-file");
  if (file.has_value() == invocation.has("--profile")) {
    refuse(
        "give either --conn-file or --profile. `streammill connection template` writes a file to "
        "fill in.");
  }
  ParsedProfile parsed;
  if (file) {
    parsed = *file == "-" ? parse_profile(read_standard_input(max_profile_bytes))
                          : settings::read_profile_file(*file);
    wanted.connection = parsed.profile;
  } else {
    wanted.connection = invocation.argument("--profile");
  }
  const SavedCollection saved = create_collection(wanted);
  for (const std::string& warning : parsed.notes) warn(warning);
  for (const std::string& warning : saved.warnings) warn(warning);
  for (const std::string& sentence : saved.moved) note(sentence);
  print(fmt("Saved collection {}. Try its connection with: streammill profile test {}\n",
            wanted.name, printable(saved.collection.profile)));
  return exit_code::success;
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  auto rows = nlohmann::ordered_json::array();
  for (const Collection& collection : list_collections()) {
    rows.push_back({{"name", collection.name},
                    {"group", collection.group},
                    {"profile", collection.profile},
                    {"address", find_profile(collection.profile).address()}});
  }
  output.write(rows, {"name", "group", "profile", "address"});
  return exit_code::success;
}

int run_remove(const Invocation& invocation) {
  const std::string name = name_in(invocation);
  remove_collection(name);
  print(fmt("Removed collection {}. Its tables stay.\n", name));
  return exit_code::success;
}

Command template_command() {
  return {.name = "template",
          .summary = "Write a connection file to fill in",
          .examples = {"streammill connection template --type kafka --file conn.yaml"},
          .options = {{.name = "--type",
                       .value = "kafka|redpanda|pulsar|nats|kinesis",
                       .help = "Default: kafka, which may be spelled "
                               "streammill.conn.kafka:KafkaStreamSrcConn"},
                      {.name = "--file",
                       .value = "FILE",
                       .help = "Where to write it (default: standard output)",
                       .alias = "-f"},
                      {.name = "--replace", .help = "Replace a file of that name"}},
          .run = run_template};
}

Command create_command() {
  return {.name = "create",
          .summary = "Bind a namespace of the lake to a connection",
          .details =
              "A connection file is saved as a profile, and its passwords are moved to the secret "
              "store. Any file that `streammill profile add` reads will do.",
          .examples = {"streammill collection create --name events --conn-file conn.yaml",
                       "streammill collection create events --profile prod"},
          .positionals = {name_positional()},
          .options = {name_option(),
                      {.name = "--group", .value = "LABEL", .help = "A label to sort it by"},
                      {.name = "--conn-file",
                       .value = "FILE",
                       .help = "The connection, or - for standard input"},
                      {.name = "--profile", .value = "PROFILE", .help = profile_positional().help},
                      {.name = "--replace",
                       .help = "Replace a collection of that name, and restart its functions"}},
          .run = run_create};
}

Command list_command() {
  return {.name = "list",
          .summary = "List the collections",
          .examples = {"streammill collection list"},
          .options = with_output_options({}),
          .run = run_list};
}

Command remove_command() {
  return {.name = "remove",
          .summary = "Remove a collection that has no functions",
          .details = "A profile that was saved for it goes too. Its tables stay.",
          .examples = {"streammill collection remove events"},
          .positionals = {name_positional()},
          .options = {name_option()},
          .run = run_remove};
}

}  // namespace

Command connection_command() {
  return {.name = "connection",
          .summary = "Write a connection file for a collection",
          .examples = {"streammill connection template --type kafka --file conn.yaml"},
          .subcommands = {template_command}};
}

Command collection_command() {
  return {.name = "collection",
          .summary = "Bind namespaces of the lake to connections",
          .examples = {"streammill collection create --name events --conn-file conn.yaml"},
          .subcommands = {create_command, list_command, remove_command}};
}

}  // namespace streammill::cli
