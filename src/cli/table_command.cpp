#include <arrow/table.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/selection_options.h"
#include "engine/lake_access.h"
#include "lake/compact.h"
#include "lake/describe.h"
#include "lake/purge.h"
#include "lake/read.h"
#include "lake/retype.h"
#include "lake/rewind.h"
#include "lake/vacuum.h"

namespace streammill::cli {
namespace {

using Json = nlohmann::ordered_json;

lake::Table table_from(const Invocation& invocation, Call& call) {
  return lake::Table::open(open_lake(), lake::TableName::parse(invocation.argument("TABLE")), call);
}

std::string name_of(const lake::Table& table) { return printable(table.name().text()); }

std::optional<std::size_t> memory_from(const Invocation& invocation) {
  return parsed(invocation, "--max-memory", parse_bytes);
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  Call call = invocation.call();
  Json rows = Json::array();
  for (const auto& name : open_lake().catalog->tables(call))
    rows.push_back({{"table", name.text()}});
  output.write(rows, {"table"});
  return exit_code::success;
}

void write_facts(const Json& table, Output& output) {
  const auto line = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) output.write_sentence(fmt("{:<15}{}", label, text));
  };
  const auto listed = [&](const char* key) {
    return join(table.at(key).get<std::vector<std::string>>(), ", ");
  };
  const auto text = [&](const char* key) {
    return table.at(key).is_string() ? table.at(key).get<std::string>() : "";
  };
  const Json& age = table.at("max_age_ms");
  constexpr double milliseconds_a_day = 86'400'000;
  line("table", text("table"));
  line("location", text("location"));
  line("rows", table.at("rows").is_null() ? "unknown" : with_commas(table.at("rows")));
  line("files", fmt("{} of rows and {} of deletes, {}", with_commas(table.at("files")),
                    with_commas(table.at("delete_files")), format_bytes(table.at("bytes"))));
  line("partitioned by", listed("partition_by"));
  line("key", listed("key"));
  line("cdc", text("cdc"));
  line("event time", text("event_time"));
  line("max age", age.is_null() ? "" : fmt("{:g} days", age.get<double>() / milliseconds_a_day));
  line("landed from", listed("topics"));
}

int run_show(const Invocation& invocation) {
  constexpr std::ptrdiff_t most_versions = 10;
  Output output(invocation);
  Call call = invocation.call();
  lake::Table table = table_from(invocation, call);
  if (invocation.has("--versions")) {
    output.write(describe_versions(table), {"version"});
    return exit_code::success;
  }
  const Json facts = describe(table, call);
  if (output.format() == OutputFormat::jsonl || output.format() == OutputFormat::json) {
    output.write_json(facts);
    return exit_code::success;
  }
  const bool for_people = output.format() == OutputFormat::table;
  if (for_people) {
    write_facts(facts, output);
    output.write_sentence("");
  }
  output.write(facts.at("columns"), {"name", "type"});
  const Json& versions = facts.at("versions");
  if (!for_people || versions.empty()) return exit_code::success;
  output.write_sentence("");
  output.write(Json(versions.end() - std::min(most_versions, std::ssize(versions)), versions.end()),
               {});
  if (std::ssize(versions) > most_versions) {
    output.write_sentence(fmt("--versions lists all {}.", versions.size()));
  }
  return exit_code::success;
}

int run_read(const Invocation& invocation) {
  lake::TableRead options{.filter = invocation.value("--where"),
                          .version = {.number = invocation.integer("--version"),
                                      .time = time_from(invocation, "--time")},
                          .limit = limit_from(invocation),
                          .max_memory_bytes = memory_from(invocation)};
  if (invocation.has("--columns")) options.columns = invocation.items("--columns");
  Output output(invocation);
  Call call = invocation.call();
  lake::Table table = table_from(invocation, call);
  const auto rows = read_table(table, options, call);
  output.write_messages(*rows, "");
  note_default_limit(invocation, rows->num_rows());
  return exit_code::success;
}

int run_sql(const Invocation& invocation) {
  Output output(invocation);
  Call call = invocation.call();
  output.write(
      *query_tables(open_lake(), invocation.argument("SQL"), memory_from(invocation), call));
  return exit_code::success;
}

int run_compact(const Invocation& invocation) {
  Call call = invocation.call();
  lake::Table table = table_from(invocation, call);
  const lake::Compacted done = compact(table, call);
  print(fmt("{} had {}, and now has {}.\n", name_of(table), counted(done.files_before, "file"),
            with_commas(done.files_after)));
  return exit_code::success;
}

int run_vacuum(const Invocation& invocation) {
  lake::VacuumOptions options{.dry_run = invocation.has("--dry-run"),
                              .takes_foreign = invocation.has("--foreign")};
  // With a unit, since "7" meant as days would take files that another engine is still writing.
  const auto age = [](std::string_view text) { return parse_duration(text == "0" ? "0s" : text); };
  options.older_than = parsed(invocation, "--older-than", age).value_or(options.older_than);
  Call call = invocation.call();
  lake::Table table = table_from(invocation, call);
  const lake::Vacuumed done = vacuum(table, options, call);
  for (const lake::StoredFile& file : done.orphans) print(printable(file.location) + "\n");
  note(fmt("{} {} of {}, {}.", options.dry_run ? "Would remove" : "Removed",
           counted(std::ssize(done.orphans), "orphaned file"), name_of(table),
           format_bytes(static_cast<std::size_t>(done.bytes()))));
  if (done.too_young > 0) {
    note(fmt("Kept {}. A shorter --older-than takes more.",
             counted(done.too_young, "younger file")));
  }
  if (done.foreign > 0) {
    note(
        fmt("Kept {} that streammill did not write, and that another engine might yet commit. "
            "If none is at work, add --foreign.",
            counted(done.foreign, "file")));
  }
  return exit_code::success;
}

int run_retype(const Invocation& invocation) {
  Call call = invocation.call();
  lake::Table table = table_from(invocation, call);
  retype(table, invocation.argument("COLUMN"), invocation.argument("TYPE"), call);
  print(fmt("{} of {} is now of type {}.\n", printable(invocation.argument("COLUMN")),
            name_of(table), printable(invocation.argument("TYPE"))));
  return exit_code::success;
}

int run_rewind(const Invocation& invocation) {
  const std::string to = invocation.value("--to").value_or("");
  if (to.empty()) {
    throw Error(ErrorCode::invalid_argument, "--to is missing. Give it a time or a version.");
  }
  lake::VersionChoice choice;
  if (to.find_first_not_of("0123456789") == std::string::npos) {
    choice.number = invocation.integer("--to");
  } else {
    choice.time = time_from(invocation, "--to");
  }
  Call call = invocation.call();
  lake::Table table = table_from(invocation, call);
  const lake::Snapshot restored = rewind(table, find_version(table, choice).snapshot->id, call);
  print(fmt("{} is back at version {}, from {}.\n", name_of(table), restored.sequence,
            format_time(restored.time)));
  return exit_code::success;
}

bool agrees_to_drop(const Invocation& invocation, const std::string& name, Call& call) {
  if (invocation.has("--yes")) return true;
  if (!is_terminal(STDIN_FILENO)) {
    throw Error(ErrorCode::invalid_argument,
                fmt("dropping {} removes its files for good. Add --yes to do so.", name));
  }
  const std::string answer =
      lower_case(trim(ask(fmt("Drop {} and remove its files for good? [y/N] ", name), call)));
  return answer == "y" || answer == "yes";
}

/// Nothing if the catalog names a metadata file that is gone.
std::optional<lake::Table> table_unless_lost(const Invocation& invocation, Call& call) {
  try {
    return table_from(invocation, call);
  } catch (const lake::MissingFile&) {
    return std::nullopt;
  }
}

int run_drop(const Invocation& invocation) {
  Call call = invocation.call();
  const auto name = lake::TableName::parse(invocation.argument("TABLE"));
  const std::string shown = printable(name.text());
  std::optional<lake::Table> table = table_unless_lost(invocation, call);
  if (!agrees_to_drop(invocation, shown, call)) {
    note("Nothing was dropped.");
    return exit_code::failure;
  }
  if (!table) {
    open_lake().catalog->drop(name, call);
    print(fmt("Dropped {}. Its metadata was missing, so no files were removed.\n", shown));
    return exit_code::success;
  }
  const std::int64_t files = purge(*table, call);
  print(fmt("Dropped {}, and removed {}.\n", shown, counted(files, "file")));
  const std::string& folder = table->metadata().location;
  if (const auto left = table->lake().files->list(folder, call); !left.empty()) {
    note(fmt("{} still holds {}, which may be another table's.", printable(folder),
             counted(std::ssize(left), "file")));
  }
  return exit_code::success;
}

Positional table_positional() {
  return {.name = "TABLE", .help = "As in bronze.orders. Without a namespace, it is in default"};
}

Option max_memory_option() {
  return {.name = "--max-memory",
          .value = "SIZE",
          .help = "Refuse to hold more, as in 4GB. Default: half of the machine's"};
}

Command list_command() {
  return {.name = "list",
          .summary = "List the tables",
          .examples = {"streammill table list"},
          .options = with_output_options({timeout_option()}),
          .run = run_list};
}

Command show_command() {
  return {.name = "show",
          .summary = "Show a table's columns, partitioning, size and versions",
          .details = "As JSON it is one object. CSV and Parquet have a row for each column.",
          .examples = {"streammill table show bronze.orders",
                       "streammill table show bronze.orders --versions"},
          .positionals = {table_positional()},
          .options = with_output_options(
              {{.name = "--versions", .help = "Give a row for each version instead"},
               timeout_option()}),
          .run = run_show};
}

Command read_table_command() {
  return {
      .name = "read",
      .summary = "Show a table's rows, or save them",
      .examples = {"streammill table read bronze.orders --where \"amount > 100\" -n 20",
                   "streammill table read bronze.orders --time 1h -n all --file then.parquet"},
      .positionals = {table_positional()},
      .options = with_output_options(
          {limit_option(),
           {.name = "--columns", .value = "A,B", .help = "Only these", .repeatable = true},
           {.name = "--where",
            .value = "SQL",
            .help = "Only the rows that meet a condition",
            .alias = "--filter"},
           {.name = "--version", .value = "N", .help = "An earlier version, or its snapshot's id"},
           {.name = "--time",
            .value = "TIME",
            .help = "The version that was current then: how long ago (10m), or ISO 8601"},
           max_memory_option(),
           timeout_option()}),
      .run = run_read};
}

Command query_command() {
  return {.name = "sql",
          .summary = "Run a SELECT over tables",
          .details =
              "The SQL is DuckDB's. Rows stream through it, so a table may be larger than "
              "memory.",
          .examples =
              {"streammill table sql \"select region, count(*) from bronze.orders group by 1\""},
          .positionals = {{.name = "SQL", .help = "One SELECT"}},
          .options = with_output_options({max_memory_option(), timeout_option()}),
          .run = run_sql};
}

Command compact_command() {
  return {.name = "compact",
          .summary = "Merge small files and apply deletes now",
          .details = "A table's writers do this themselves in time, and may go on meanwhile.",
          .examples = {"streammill table compact bronze.orders"},
          .positionals = {table_positional()},
          .run = run_compact};
}

Command vacuum_command() {
  return {.name = "vacuum",
          .summary = "Remove files that no version holds, such as a killed writer's",
          .details =
              "It prints their paths. Writers may go on meanwhile: one that loses files to it "
              "can no longer commit them, and writes them again.",
          .examples = {"streammill table vacuum bronze.orders --dry-run",
                       "streammill table vacuum bronze.orders --older-than 10m"},
          .positionals = {table_positional()},
          .options = {{.name = "--dry-run", .help = "Only say what it would remove"},
                      {.name = "--older-than",
                       .value = "DURATION",
                       .help = "Leave younger files alone (default: 1d)"},
                      {.name = "--foreign",
                       .help = "Also remove what streammill did not write, judging by age alone"}},
          .run = run_vacuum};
}

Command retype_command() {
  return {.name = "retype",
          .summary = "Give a column another type",
          .details =
              "It may rewrite the table, in one commit, and refuses if a value would not "
              "stay exact.",
          .examples = {"streammill table retype bronze.orders amount double"},
          .positionals = {table_positional(),
                          {.name = "COLUMN", .help = "A column, or a member such as address.zip"},
                          {.name = "TYPE", .help = "As Iceberg spells it: double, decimal(12,2)"}},
          .run = run_retype};
}

Command rewind_command() {
  return {.name = "rewind",
          .summary = "Restore an earlier version's rows, columns and checkpoints",
          .details =
              "It adds a version, so it can be undone. Landing goes on from the restored "
              "checkpoints.",
          .examples = {"streammill table rewind bronze.orders --to 2026-08-09T07:00:00Z",
                       "streammill table rewind bronze.orders --to 41"},
          .positionals = {table_positional()},
          .options = {{.name = "--to",
                       .value = "TIME|VERSION",
                       .help = "How long ago (10m), ISO 8601, or a version's number"}},
          .run = run_rewind};
}

Command drop_command() {
  return {.name = "drop",
          .summary = "Remove a table with its files and checkpoints",
          .examples = {"streammill table drop bronze.orders --yes"},
          .positionals = {table_positional()},
          .options = {{.name = "--yes",
                       .help = "Do not ask. Needed without a terminal",
                       .alias = "-y"}},
          .run = run_drop};
}

}  // namespace

Command table_command() {
  return {.name = "table",
          .summary = "Read, query and look after Iceberg tables",
          .examples = {"streammill table list", "streammill table read bronze.orders -n 20"},
          .subcommands = {list_command, show_command, read_table_command, query_command,
                          compact_command, vacuum_command, retype_command, rewind_command,
                          drop_command}};
}

}  // namespace streammill::cli
