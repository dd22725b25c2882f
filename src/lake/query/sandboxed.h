#pragma once

#include <span>
#include <string>

#include "lake/table.h"
#include "sql/sandbox.h"

namespace streammill::lake {

/// Refuses all but a SELECT on the `granted` tables, each named as by TableName::text(). The
/// statement's names are for TableName::parse().
sql::Statement inspect_granted(sql::Sandbox& sandbox, const std::string& text,
                               std::span<const std::string> granted, Call& call);

/// Runs one. Files are read in this process, so the sandbox needs neither paths nor credentials.
sql::Answer query_granted(sql::Sandbox& sandbox, const Lake& lake, const std::string& text,
                          std::span<const std::string> granted, Call& call);

}  // namespace streammill::lake
