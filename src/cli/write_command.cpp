#include <unistd.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input/input.h"
#include "cli/output/output.h"
#include "cli/progress_line.h"
#include "cli/schema_options.h"
#include "engine/client.h"

namespace streammill::cli {
namespace {

std::optional<char> mark_from(const Invocation& invocation, std::string_view name,
                              std::string_view allowed, std::string_view in_words) {
  auto text = invocation.value(name);
  if (!text) return std::nullopt;
  if (text == "tab" || text == "\\t") text = "\t";
  if (text->size() != 1 || allowed.find(text->front()) == std::string_view::npos) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} takes {}, not {}.", name, in_words, in_quotes(*text)));
  }
  return text->front();
}

Input input_from(const Invocation& invocation) {
  if (!invocation.has("FILE") && is_terminal(STDIN_FILENO)) {
    throw Error(ErrorCode::invalid_argument,
                "there is nothing to write. Name a FILE, pipe rows in, or give - to type them.");
  }
  const InputOptions options{
      .format = invocation.value("--input"),
      .encode = {.key = invocation.value("--key"),
                 .keep_metadata = invocation.has("--keep-metadata")},
      .csv = {.delimiter = mark_from(invocation, "--delimiter", ",;|:^~\t ",
                                     "one of , ; | : ^ ~, a space, or the word tab"),
              .decimal_mark = mark_from(invocation, "--decimal", ".,", "a point or a comma"),
              .header_line = invocation.integer("--header-line"),
              .text_columns = invocation.items("--text")}};
  try {
    return read_input(invocation.value("FILE").value_or("-"), options);
  } catch (const Error& error) {
    // A fault in the file is no misuse of the command.
    throw Error(ErrorCode::io, fmt("{} Nothing was written.", error.what()));
  }
}

SchemaChoices schemas_from(const Invocation& invocation) {
  const auto format = invocation.value("--format");
  return {.format = format ? std::optional(parse_format(*format, "--format")) : std::nullopt,
          .schema = schema_from(invocation, Role::value),
          .key_schema = schema_from(invocation, Role::key),
          .subject = invocation.value("--subject"),
          .may_register = invocation.has("--register"),
          .use_registry = !invocation.has("--no-registry")};
}

RowNames names_of_rows(const Input& input) {
  if (input.lines.empty()) return {.number = [](std::int64_t row) { return row + 1; }};
  return {.noun = "line", .number = [&input](std::int64_t row) {
            return input.lines.at(static_cast<std::size_t>(row));
          }};
}

/// The message lists only the first few, and there is no exception here to look into.
void list_all_rows(const WriteAccount& account, const RowNames& names) {
  constexpr std::size_t all = std::numeric_limits<std::size_t>::max();
  if (std::max(account.not_written.size(), account.in_doubt.size()) <= most_ranges_listed) return;
  if (!account.not_written.empty()) note("not written: " + names.list(account.not_written, all));
  if (!account.in_doubt.empty()) note("in doubt: " + names.list(account.in_doubt, all));
}

WriteResult send(Client& client, const Input& input, const Invocation& invocation) {
  const RowNames names = names_of_rows(input);
  try {
    Call call = invocation.call();
    ProgressLine progress("Writing " + invocation.argument("TOPIC"));
    return client.write(*input.table,
                        {.topic = invocation.argument("TOPIC"),
                         .encode = input.encode,
                         .schemas = schemas_from(invocation),
                         .row_names = names,
                         .on_progress = progress.callback()},
                        call);
  } catch (const IncompleteWrite& error) {
    list_all_rows(error.account(), names);
    // Ctrl-C ends other commands without a word.
    if (invocation.stop().stop_requested()) note(error.what());
    throw;
  }
}

int run(const Invocation& invocation) {
  Client client(invocation.argument("PROFILE"));
  Output output(invocation);
  const Input input = input_from(invocation);
  for (const std::string& warning : input.warnings) warn(warning);

  const WriteResult result = send(client, input, invocation);
  warn(result.warning);
  const std::string& topic = invocation.argument("TOPIC");
  if (output.format() == OutputFormat::table) {
    output.write_sentence(fmt("Wrote {} to {} in {}.", counted(result.messages, "message"), topic,
                              format_duration(result.duration)));
  } else {
    output.write(nlohmann::ordered_json::array({to_document(topic, result)}), {});
  }
  return exit_code::success;
}

}  // namespace

Command write_command() {
  return {
      .name = "write",
      .summary = "Send each row of a file as a message",
      .details =
          "Takes JSON Lines, a JSON array, CSV or Parquet. The whole file is checked before "
          "anything is sent, and the command ends once the broker has acknowledged it all.",
      .examples =
          {"streammill write kafka://localhost:9092 orders orders.csv --key order_id",
           "streammill write prod orders orders.parquet --format avro --register",
           R"(echo '{"id": 1}' | streammill write prod orders)",
           "streammill read prod orders -n all | streammill write dev orders --keep-metadata"},
      .positionals = {profile_positional(),
                      topic_positional(),
                      {.name = "FILE",
                       .help = "Standard input if - or left out",
                       .required = false}},
      .options = with_schema_options(
          {{.name = "--key", .value = "COLUMN", .help = "Take each message's key from it"},
           {.name = "--keep-metadata",
            .help = "Restore the keys, headers, timestamps and tombstones of rows that "
                    "were read, to copy a topic"},
           {.name = "--input",
            .value = "jsonl|json|csv|parquet",
            .help = "The file's format. Default: by the name and the content"},
           {.name = "--text",
            .value = "A,B",
            .help = "CSV columns that stay text even if they look like numbers",
            .repeatable = true},
           {.name = "--delimiter", .value = "CHAR", .help = "Between CSV cells, or tab"},
           {.name = "--decimal", .value = "CHAR", .help = "Before a CSV number's decimals"},
           {.name = "--header-line", .value = "N", .help = "The line with the CSV header"},
           timeout_option(),
           output_format_option(),
           {.name = "--format",
            .value = "json|avro|protobuf|auto",
            .help = "Of messages, where auto is the registered schema's. "
                    "Default: plain JSON, unless the topic has a schema"},
           {.name = "--register",
            .help = "Register the schema if it is new. Without one, derive it from the rows"},
           {.name = "--subject", .value = "NAME", .help = "The values' subject in the registry"},
           {.name = "--no-registry", .help = "Neither ask the registry nor frame the messages"}}),
      .run = run,
  };
}

}  // namespace streammill::cli
