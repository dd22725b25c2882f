#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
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

/// Throws a QueryError if DuckDB keeps the first of several parts for itself.
void check_not_reserved(const std::vector<std::string>& parts);

/// The names that a database has been given. It ignores their letter case.
class Spellings {
 public:
  /// False if `table` has that name already. Throws a QueryError if another has.
  bool add(const std::vector<std::string>& parts, const std::string& table);

 private:
  std::map<std::string, std::string> tables_;
};

/// Of a node whose type is BASE_TABLE.
std::vector<std::string> parts_of(const nlohmann::json& table);

/// As parse(), but puts quotes in `query` around `default` where it is a namespace.
nlohmann::json parse_with_namespaces(Database& database, std::string& query, Call& call);

/// Throws a QueryError unless `query` is exactly one SELECT.
TableQuery parse_table_query(Database& database, std::string query, Call& call);

}  // namespace streammill::sql
