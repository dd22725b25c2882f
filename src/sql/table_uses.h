#pragma once

#include <string>
#include <vector>

#include "sql/condition.h"

namespace streammill::sql {

/// All the places in which a query names a table in one way.
struct TableUse {
  /// Up to three, as in `bronze.orders`.
  std::vector<std::string> parts;
  /// The query has a WITH clause of this name, so no table of it need exist.
  bool defined_in_query = false;
  /// Rows that do not meet it can be left out.
  Condition condition{.kind = Condition::Kind::any};
};

struct TableQuery {
  /// With quotes around `default` where it is a namespace, as SQL reserves the word.
  std::string text;
  std::vector<TableUse> tables;
};

/// Throws a QueryError unless `query` is exactly one SELECT.
TableQuery parse_table_query(Database& database, std::string query, Call& call);

}  // namespace streammill::sql
