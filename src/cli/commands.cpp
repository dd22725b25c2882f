#include "cli/commands.h"

namespace streammill::cli {

Command root_command() {
  return {
      .name = "streammill",
      .summary = "Turn a stream into a table",
      .examples = {"streammill demo", "streammill topics kafka://localhost:9092",
                   "streammill read kafka://localhost:9092 orders --limit 20"},
      .subcommands =
          {
              read_command,
              follow_command,
              sql_command,
              write_command,
              topics_command,
              describe_command,
              groups_command,
              create_topic_command,
              profile_command,
              catalog_command,
              secret_command,
              demo_command,
          },
  };
}

}  // namespace streammill::cli
