#pragma once

#include <string>

#include "cli/command.h"
#include "config/store.h"

namespace streammill::cli {

/// `streammill user group`.
Command user_group_command();

/// Commits a change to accounts, with its entry in the audit log.
void audit_and_commit(Store& store, const std::string& action, const std::string& target,
                      const std::string& detail = "");

}  // namespace streammill::cli
