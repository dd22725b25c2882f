#include <arrow/table.h>

#include "cli/commands.h"
#include "cli/output/output.h"
#include "engine/client.h"

namespace streammill::cli {
namespace {

int run(const Invocation& invocation) {
  Output output(invocation);
  Call call = invocation.call();
  output.write(*Client(invocation.argument("PROFILE")).groups(invocation.argument("TOPIC"), call));
  return exit_code::success;
}

}  // namespace

Command groups_command() {
  return {
      .name = "groups",
      .summary = "Show the offsets and lag of a topic's consumer groups",
      .details = "There is a row for each partition in which a group has committed an offset.",
      .examples = {"streammill groups prod orders",
                   "streammill groups prod orders | jq -s 'map(.lag) | add'"},
      .positionals = {profile_positional(), topic_positional()},
      .options = with_output_options({timeout_option()}),
      .run = run,
  };
}

}  // namespace streammill::cli
