#include <arrow/table.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/progress_line.h"
#include "cli/selection_options.h"
#include "engine/client.h"

namespace streammill::cli {
namespace {

ReadResult read_whole(Client& client, const Invocation& invocation, ReadOptions options) {
  Call call = invocation.call();
  ProgressLine progress("Reading " + options.selection.topic);
  options.on_progress = progress.callback();
  try {
    return client.read(options, call);
  } catch (const IncompleteRead& error) {
    throw Error(error.code(), fmt("{} Nothing was output.", error.what()));
  }
}

int run(const Invocation& invocation) {
  ReadOptions options = read_options_from(invocation);
  options.selection.topic = invocation.argument("TOPIC");
  options.selection.limit = limit_from(invocation);
  options.group = GroupOptions::parse(invocation.value("--group-id"),
                                      invocation.value("--on-gap").value_or("fail"));
  Output output(invocation);

  Client client(invocation.argument("PROFILE"));
  const ReadResult result = read_whole(client, invocation, options);
  output.write_messages(*result.table, result.warning);
  if (result.commit) {
    Call call = invocation.call();
    client.commit(*result.commit, call);
  }
  note_default_limit(invocation, result.table->num_rows());
  return exit_code::success;
}

}  // namespace

Command read_command() {
  return {
      .name = "read",
      .summary = "Show a topic's messages as a table, or save them",
      .details =
          "Gives the newest messages first, unless --offset says otherwise. Without "
          "--group-id it joins nothing, commits nothing and creates nothing.",
      .examples = {"streammill read kafka://localhost:9092 orders --limit 20",
                   "streammill read prod orders --since 10m --columns order_id,amount",
                   "streammill read prod orders --limit 5 | jq .customer",
                   "streammill read prod orders --offset earliest -n all --file orders.parquet"},
      .positionals = {profile_positional(), topic_positional()},
      .options = with_output_options(with_selection_options(
          {limit_option(),
           {.name = "--group-id",
            .value = "GROUP",
            .help = "Go on from where this group stopped, and move it once the rows are output"},
           {.name = "--on-gap",
            .value = "fail|skip",
            .help = "What to do if retention has passed the group. Default: fail"}})),
      .run = run,
  };
}

}  // namespace streammill::cli
