#include <arrow/table.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/schema_options.h"
#include "cli/selection_options.h"
#include "engine/lake_access.h"
#include "engine/replay_rejects.h"
#include "lake/read.h"
#include "land/rejects.h"
#include "schema/names.h"

namespace streammill::cli {
namespace {

lake::TableName table_from(const Invocation& invocation) {
  return lake::TableName::parse(invocation.argument("TABLE"));
}

int run_list(const Invocation& invocation) {
  const lake::TableName name = table_from(invocation);
  lake::TableRead options{.filter = invocation.value("--where"), .limit = limit_from(invocation)};
  Output output(invocation);
  Call call = invocation.call();
  std::optional<lake::Table> rejects = land::find_rejects(open_lake(), name, call);
  if (output.format() == OutputFormat::table) {
    if (!rejects) {
      output.write_sentence(fmt("{} has no rejects.", printable(name.text())));
      return exit_code::success;
    }
    options.columns.emplace();
    for (const std::string_view column :
         {meta::partition, meta::offset, meta::error, meta::key, meta::value}) {
      options.columns->emplace_back(column);
    }
  } else if (!rejects) {
    output.write(nlohmann::ordered_json::array(),
                 {std::string(meta::partition), std::string(meta::offset)});
    return exit_code::success;
  }
  const auto rows = read_table(*rejects, options, call);
  output.write(*rows);
  note_default_limit(invocation, rows->num_rows());
  return exit_code::success;
}

void amend(ReplaySettings& settings, const Invocation& invocation) {
  settings.profile = invocation.value("--profile").value_or(settings.profile);
  const auto amend_part = [&](Role role, const char* option, Format& format, GivenSchema& schema) {
    const GivenSchema given = schema_from(invocation, role);
    if (given.form == GivenSchema::Form::none && !invocation.has(option)) return;
    format = parse_format(invocation.value(option).value_or("auto"), option);
    schema = given;
  };
  amend_part(Role::value, "--format", settings.format, settings.values);
  amend_part(Role::key, "--key-format", settings.key_format, settings.keys);
}

int run_replay(const Invocation& invocation) {
  const lake::TableName name = table_from(invocation);
  Output output(invocation);
  Call call = invocation.call();
  const land::Replayed done =
      replay_rejects(name, [&](ReplaySettings& settings) { amend(settings, invocation); }, call);
  if (output.format() != OutputFormat::table) {
    output.write(nlohmann::ordered_json::array({{{"landed", done.landed},
                                                 {"already_landed", done.found},
                                                 {"rejected", done.rejected},
                                                 {"left_to_landing", done.ahead}}}),
                 {});
  } else {
    std::string text =
        fmt("Landed {} in {}.", counted(done.landed, "reject"), printable(name.text()));
    if (done.found > 0) text += fmt(" Already there: {}.", with_commas(done.found));
    if (done.ahead > 0) text += fmt(" Left for landing to try again: {}.", with_commas(done.ahead));
    output.write_sentence(text);
  }
  if (done.rejected == 0) return exit_code::success;
  warn(fmt("{} still cannot land. `streammill rejects list {}` says why.",
           counted(done.rejected, "reject"), printable(name.text())));
  return exit_code::failure;
}

Positional table_positional() {
  return {.name = "TABLE", .help = "The table that they were meant for, as in bronze.orders"};
}

Command list_command() {
  return {.name = "list",
          .summary = "Show the messages that could not land, and why",
          .details = "A terminal shows the main columns. The other outputs have them all.",
          .examples = {"streammill rejects list bronze.orders",
                       "streammill rejects list bronze.orders -n all --file rejects.parquet"},
          .positionals = {table_positional()},
          .options = with_output_options(
              {limit_option(),
               {.name = "--where", .value = "SQL", .help = "Only those that meet a condition"},
               timeout_option()}),
          .run = run_list};
}

Command replay_command() {
  std::vector<Option> options = with_format_options(
      {{.name = "--profile", .value = "PROFILE", .help = "Use this profile's schema registry"}});
  options.insert(options.end(), {timeout_option(), output_format_option()});
  return {.name = "replay",
          .summary = "Land the rejects whose cause is fixed, each once",
          .details =
              "They are decoded as their pipeline did, unless an option says otherwise. Landing "
              "may go on meanwhile. It exits with 1 if some still cannot land.",
          .examples = {"streammill rejects replay bronze.orders",
                       "streammill rejects replay bronze.orders --schema order.avsc"},
          .positionals = {table_positional()},
          .options = options,
          .run = run_replay};
}

}  // namespace

Command rejects_command() {
  return {.name = "rejects",
          .summary = "List and replay the messages that could not land",
          .examples = {"streammill rejects list bronze.orders"},
          .subcommands = {list_command, replay_command}};
}

}  // namespace streammill::cli
