#include <arrow/table.h>

#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output/output.h"
#include "cli/progress_line.h"
#include "cli/selection_options.h"
#include "engine/client.h"

namespace streammill::cli {
namespace {

ReadResult run_query(const Invocation& invocation, ReadOptions options) {
  Call call = invocation.call();
  const std::jthread last_resort = end_if_overdue(call.timeout());
  ProgressLine progress("Searching");
  options.on_progress = progress.callback();
  return Client(invocation.argument("PROFILE")).sql(invocation.argument("SQL"), options, call);
}

int run(const Invocation& invocation) {
  ReadOptions options = read_options_from(invocation);
  options.selection.limit = invocation.has("--limit") ? limit_from(invocation) : std::nullopt;
  Output output(invocation);
  const ReadResult result = run_query(invocation, options);
  output.write_and_warn(*result.table, result.warning);
  return exit_code::success;
}

}  // namespace

Command sql_command() {
  Option limit = limit_option();
  limit.help = "Query only this many messages of each topic, from --offset. Default: all";
  return {
      .name = "sql",
      .summary = "Run a SELECT over topics",
      .details =
          "The SQL is DuckDB's, and each topic is a table. Put a name with dots or dashes in "
          "double quotes. Messages stream through the query, so a topic may be larger than memory.",
      .examples = {"streammill sql prod \"select region, count(*) from orders group by 1\" "
                   "--since 1h",
                   "streammill sql prod 'select * from \"user-events\" where user.id = 7'"},
      .positionals = {profile_positional(), {.name = "SQL", .help = "One SELECT"}},
      .options = with_output_options(with_selection_options({limit})),
      .run = run,
  };
}

}  // namespace streammill::cli
