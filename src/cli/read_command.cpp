#include <arrow/table.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/progress_line.h"
#include "cli/selection_options.h"
#include "engine/client.h"
#include "schema/names.h"

namespace streammill::cli {
namespace {

/// As text, bytes are base64. Only the column's name can then tell a reader to decode them.
std::shared_ptr<arrow::Table> with_bytes_named(const arrow::Table& table) {
  std::vector<std::string> names;
  for (const auto& field : table.schema()->fields()) {
    const bool either = field->name() == meta::key || field->name() == meta::value;
    const bool is_bytes = either && field->type()->id() == arrow::Type::BINARY;
    names.push_back(is_bytes ? field->name() + "_bytes" : field->name());
  }
  return unwrap(table.RenameColumns(names));
}

ReadResult read_whole(const Invocation& invocation, ReadOptions options) {
  Call call = invocation.call();
  ProgressLine progress("Reading " + options.selection.topic);
  options.on_progress = progress.callback();
  try {
    return Client(invocation.argument("PROFILE")).read(options, call);
  } catch (const IncompleteRead& error) {
    throw Error(error.code(), fmt("{} Nothing was output.", error.what()));
  }
}

int run(const Invocation& invocation) {
  ReadOptions options = read_options_from(invocation);
  options.selection.topic = invocation.argument("TOPIC");
  options.selection.limit = limit_from(invocation);
  Output output(invocation);

  const ReadResult result = read_whole(invocation, options);
  const bool as_text = output.format() != OutputFormat::parquet;
  try {
    output.write(*(as_text ? with_bytes_named(*result.table) : result.table));
  } catch (const ClosedPipe&) {
    warn(result.warning);
    throw;
  }
  warn(result.warning);
  if (!invocation.has("--limit") && result.table->num_rows() == options.selection.limit) {
    note(fmt("note: stopped at the default of {}. --limit all reads everything.",
             counted(result.table->num_rows(), "row")));
  }
  return exit_code::success;
}

}  // namespace

Command read_command() {
  return {
      .name = "read",
      .summary = "Show a topic's messages as a table, or save them",
      .details =
          "Gives the newest messages first, unless --offset says otherwise. It joins no "
          "group, commits nothing and creates nothing.",
      .examples = {"streammill read kafka://localhost:9092 orders --limit 20",
                   "streammill read prod orders --since 10m --columns order_id,amount",
                   "streammill read prod orders --limit 5 | jq .customer",
                   "streammill read prod orders --offset earliest -n all --file orders.parquet"},
      .positionals = {profile_positional(), topic_positional()},
      .options = with_output_options(with_selection_options({limit_option()})),
      .run = run,
  };
}

}  // namespace streammill::cli
