// Instruments: sql/condition sql/outline sql/parse sql/table_uses
#include <algorithm>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "fuzz.h"
#include "sql/outline.h"
#include "sql/table_uses.h"

namespace streammill {
namespace {

sql::Database& database() {
  static sql::Database shared(std::make_shared<MemoryBudget>(256 * mebibyte),
                              sql::Database::Mode::confined);
  return shared;
}

void check_shape(const sql::Condition& condition) {
  const bool joins =
      condition.kind == sql::Condition::Kind::all || condition.kind == sql::Condition::Kind::any;
  require(joins == condition.path.empty());
  require(joins || condition.parts.empty());
  std::ranges::for_each(condition.parts, check_shape);
}

void read_query(const std::string& text, Call& call) {
  const sql::TableQuery query = sql::parse_table_query(database(), text, call);
  for (const sql::TableUse& use : query.tables) {
    require(!use.parts.empty());
    check_shape(use.condition);
  }
  sql::outline_query(database(), query.text, call);
}

/// A condition that is accepted must leave the query around it as it was.
void read_condition(const std::string& text, Call& call) {
  sql::outline_condition(database(), text, call);
  const std::string around = "SELECT 1 FROM orders WHERE " + sql::parenthesised(text);
  const auto tables = sql::parse_table_query(database(), around, call).tables;
  require(tables.at(0).parts == std::vector<std::string>{"orders"});
  check_shape(tables[0].condition);
}

}  // namespace

/// DuckDB parses SQL. These are our walks through the trees that it gives.
void fuzz(std::string_view input) {
  Call call;
  for (const auto read : {read_query, read_condition}) {
    attempt([&] { read(std::string(input), call); });
  }
}

}  // namespace streammill
