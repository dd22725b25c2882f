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
              // Topics.
              read_command,
              follow_command,
              sql_command,
              watch_command,
              land_command,
              write_command,
              topics_command,
              describe_command,
              groups_command,
              create_topic_command,
              // Tables.
              table_command,
              rejects_command,
              // Pipelines and jobs.
              run_command,
              connection_command,
              collection_command,
              fn_command,
              job_command,
              serve_command,
              status_command,
              // Setting up.
              profile_command,
              catalog_command,
              secret_command,
              user_command,
              doctor_command,
              completion_command,
              backup_command,
              restore_command,
              mcp_command,
              demo_command,
          },
  };
}

}  // namespace streammill::cli
