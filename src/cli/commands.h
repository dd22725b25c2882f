#pragma once

#include "cli/command.h"

namespace streammill::cli {

/// `streammill` itself, which lists all the others.
Command root_command();

Command read_command();
Command follow_command();
Command sql_command();
Command groups_command();
Command watch_command();
Command write_command();
Command land_command();
Command rejects_command();
Command topics_command();
Command describe_command();
Command create_topic_command();
Command table_command();
Command run_command();
Command connection_command();
Command collection_command();
Command fn_command();
Command job_command();
Command serve_command();
Command status_command();
Command mcp_command();
Command profile_command();
Command catalog_command();
Command secret_command();
Command user_command();
Command doctor_command();
Command completion_command();
Command backup_command();
Command restore_command();
Command demo_command();

}  // namespace streammill::cli
