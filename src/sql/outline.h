#pragma once

#include <string>
#include <vector>

#include "base/call.h"
#include "schema/query_names.h"
#include "sql/database.h"

namespace streammill::sql {

struct TableName {
  std::string name;
  /// The query has a WITH clause of this name, so no table of it need exist.
  bool defined_in_query = false;
};

/// What a query refers to, by DuckDB's own parser.
struct Outline {
  std::vector<TableName> tables;
  QueryNames names;
};

/// Throws a QueryError unless `query` is exactly one SELECT.
Outline outline_query(Database& database, const std::string& query, Call& call);

/// Throws a QueryError unless `condition` is exactly one expression, which is then safe in
/// `parenthesised`.
Outline outline_condition(Database& database, const std::string& condition, Call& call);
std::string parenthesised(const std::string& condition);

}  // namespace streammill::sql
