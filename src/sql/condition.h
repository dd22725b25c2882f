#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sql/database.h"

namespace streammill::sql {

struct Constant {
  enum class Kind : std::uint8_t {
    /// In quotes, which SQL reads as whatever type it is compared with.
    text,
    /// An integer or a decimal.
    exact,
    /// A number with which SQL compares others as doubles.
    real,
    boolean,
    /// An expression such as `now() - INTERVAL 1 HOUR`.
    time,
  };

  Kind kind = Kind::text;
  /// The text itself, JSON for a number or a boolean, or an expression's tree.
  std::string text;
  /// Since 1970, if begin_with_times() has found the expression to be a date or a timestamp.
  std::optional<std::int64_t> microseconds;
};

/// Something that is true of each row of a table that can matter to a query, and perhaps of others.
struct Condition {
  enum class Kind : std::uint8_t {
    /// Of `parts`. With none, the first is true.
    all,
    any,
    is_null,
    is_not_null,
    /// These compare the column with the one constant, as DuckDB orders values.
    equal,
    not_equal,
    less,
    at_most,
    greater,
    at_least,
  };

  Kind kind = Kind::all;
  std::vector<Condition> parts;
  /// A column and then members of structs, in lower case. It says nothing of a table without them.
  std::vector<std::string> path;
  Constant constant;
};

/// What the names in a WHERE clause stand for, as seen from one of its tables. All in lower case.
struct Scope {
  /// What the clause calls the table.
  std::string table;
  /// Every word of the query that could begin a qualified name.
  const std::set<std::string>* qualifiers = nullptr;
  /// With USING, a bare name may be another table's column.
  bool merges_columns = false;
  /// No alias or other table can give `current_date` another meaning.
  bool is_alone = false;
};

/// From a node of parse(), leaving out all that it cannot prove.
Condition condition_of(const nlohmann::json& where, const Scope& scope);

/// Works out the times, and begins a transaction in which `now()` keeps the value that they used.
void begin_with_times(Database& database, std::span<Condition* const> conditions, Call& call);

}  // namespace streammill::sql
