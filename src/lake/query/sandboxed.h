#pragma once

#include <span>
#include <string>

#include "lake/table.h"
#include "sql/sandbox.h"

namespace streammill::lake {

/// Runs a SELECT on the `granted` tables, each named as by TableName::text(). Their files are read
/// in this process, so the sandbox needs neither paths nor credentials.
sql::Answer query_granted(sql::Sandbox& sandbox, const Lake& lake, const std::string& text,
                          std::span<const std::string> granted, Call& call);

}  // namespace streammill::lake
