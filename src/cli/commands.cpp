#include "cli/commands.h"

namespace streammill::cli {

Command root_command() {
  return {
      .name = "streammill",
      .summary = "Turn a stream into a table",
      .examples = {"streammill demo", "streammill topics kafka://localhost:9092",
                   "streammill read kafka://localhost:9092 orders --limit 20"},
      .subcommands = {},
  };
}

}  // namespace streammill::cli
