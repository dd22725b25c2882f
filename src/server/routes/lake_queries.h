#pragma once

#include <string>
#include <vector>

#include "server/route.h"
#include "sql/sandbox.h"

namespace streammill::server {

/// Whether its namespace is granted. `table` is as in "bronze.orders".
[[nodiscard]] bool sees_table(const Caller& caller, const std::string& table);

/// The tables that an ordinary query names, each with its namespace. Throws unless it is one
/// SELECT on granted ones.
std::vector<std::string> lake_tables_of(sql::Sandbox& sandbox, Request& request,
                                        const std::string& sql);

/// A Result.
Reply run_on_lake(sql::Sandbox& sandbox, Request& request, const std::string& sql);

}  // namespace streammill::server
