#include "lake/query/sandboxed.h"

#include <list>
#include <map>
#include <vector>

#include "base/text.h"
#include "lake/query/sql_table.h"

namespace streammill::lake {

sql::Statement inspect_granted(sql::Sandbox& sandbox, const std::string& text,
                               std::span<const std::string> granted, Call& call) {
  std::vector<std::string> names(granted.begin(), granted.end());
  for (const std::string& full : granted) {
    const TableName name = TableName::parse(full);
    if (TableName::parse(name.name) == name) names.push_back(name.name);
  }
  return sandbox.inspect(text, names, call);
}

sql::Answer query_granted(sql::Sandbox& sandbox, const Lake& lake, const std::string& text,
                          std::span<const std::string> granted, Call& call) {
  const sql::Statement statement = inspect_granted(sandbox, text, granted, call);
  // A table that is named in two ways is opened once, so that both see one version.
  std::map<TableName, Table> opened;
  std::list<SqlTable> inputs;
  std::vector<sql::SandboxTable> tables;
  for (const std::string& spelling : statement.tables()) {
    const TableName name = TableName::parse(spelling);
    if (!opened.contains(name)) {
      // Not Table::open, whose error would suggest any table of the lake.
      auto found = Table::find(lake, name, call);
      if (!found) {
        throw Error(ErrorCode::table_not_found,
                    fmt("the table {} has just been dropped.", in_quotes(name.text())));
      }
      opened.emplace(name, std::move(*found));
    }
    Table& table = opened.at(name);
    SqlTable& rows = inputs.emplace_back(table, find_version(table, {}), false, call);
    tables.push_back(
        {.name = spelling, .input = rows.input(), .plan = std::bind_front(&SqlTable::plan, &rows)});
  }
  return sandbox.run(statement, tables, call);
}

}  // namespace streammill::lake
