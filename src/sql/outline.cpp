#include "sql/outline.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "sql/parse.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse(const std::string& message) { throw QueryError(message, false); }

/// The parser takes these for columns, and the binder for functions.
bool is_value_keyword(const std::string& word) {
  static const std::set<std::string> keywords{
      "current_catalog", "current_date",   "current_role",      "current_schema", "current_time",
      "current_user",    "localtimestamp", "current_timestamp", "localtime",      "session_user"};
  return keywords.contains(word);
}

class Walker {
 public:
  void visit(const Json& node) {
    // Names turn up in many kinds of node, and one too many costs only time.
    if (node.is_string()) outline_.names.words.insert(lower_case(node.get<std::string>()));
    if (node.is_object()) note(node);
    if (!node.is_structured()) return;
    for (const Json& child : node) visit(child);
  }

  Outline finish() && {
    for (TableName& table : outline_.tables) {
      table.defined_in_query = defined_.contains(lower_case(table.name));
    }
    QueryNames& names = outline_.names;
    // A table's name alone stands for its whole row.
    for (const std::string& name : bare_columns_) names.everything |= table_words_.contains(name);
    std::erase_if(names.columns, [this](const std::string& column) {
      const std::string word = lower_case(column);
      return parameters_.contains(word) || is_value_keyword(word);
    });
    return std::move(outline_);
  }

 private:
  void note(const Json& node) {
    const std::string kind = text_of(node, "class");
    const std::string type = text_of(node, "type");
    if (kind == "STAR" || kind == "POSITIONAL_REFERENCE" || type == "PIVOT" ||
        text_of(node, "ref_type") == "NATURAL") {
      outline_.names.everything = true;
    }
    if (kind == "COLUMN_REF") note_column(node.at("column_names"));
    if (kind == "LAMBDA") note_parameters(node.at("lhs"));
    if (type == "BASE_TABLE") note_table(node);
    if (node.contains("cte_map")) {
      for (const Json& entry : node.at("cte_map").at("map")) {
        defined_.insert(lower_case(text_of(entry, "key")));
      }
    }
  }

  void note_column(const Json& parts) {
    const auto name = parts.front().get<std::string>();
    if (parts.size() == 1) bare_columns_.insert(lower_case(name));
    std::vector<std::string>& columns = outline_.names.columns;
    if (std::ranges::find(columns, name) == columns.end()) columns.push_back(name);
  }

  void note_parameters(const Json& node) {
    if (node.contains("column_names")) {
      parameters_.insert(lower_case(node.at("column_names").front().get<std::string>()));
    }
    for (const Json& child : node.value("children", Json::array())) note_parameters(child);
  }

  void note_table(const Json& node) {
    const std::string name = text_of(node, "table_name");
    std::vector<std::string> parts{text_of(node, "catalog_name"), text_of(node, "schema_name"),
                                   name};
    std::erase(parts, "");
    if (parts.size() > 1) {
      refuse(fmt("a topic with dots in its name needs double quotes: write {}.",
                 printable(identifier(join(parts, ".")))));
    }
    if (std::ranges::find(outline_.tables, name, &TableName::name) == outline_.tables.end()) {
      outline_.tables.push_back({.name = name});
    }
    table_words_.insert({lower_case(name), lower_case(text_of(node, "alias"))});
    if (!node.value("column_name_alias", Json::array()).empty()) outline_.names.everything = true;
  }

  Outline outline_;
  std::set<std::string> defined_;
  std::set<std::string> parameters_;
  std::set<std::string> bare_columns_;
  std::set<std::string> table_words_;
};

Outline outline_of(const Json& reply) {
  Walker walker;
  walker.visit(reply);
  return std::move(walker).finish();
}

}  // namespace

Outline outline_query(Database& database, const std::string& query, Call& call) {
  return outline_of(parse(database, "", query, call));
}

Outline outline_condition(Database& database, const std::string& condition, Call& call) {
  // Bare, it cannot close a bracket that it did not open; in brackets, it cannot add a clause.
  parse(database, "SELECT 1 WHERE ", condition, call);
  Outline outline = outline_of(parse(database, "SELECT 1 WHERE (", condition + "\n)", call));
  for (const TableName& table : outline.tables) {
    if (table.defined_in_query) continue;
    refuse("where is a condition on one row, and cannot read a table. Use sql() for that.");
  }
  return outline;
}

std::string parenthesised(const std::string& condition) { return "(" + condition + "\n)"; }

}  // namespace streammill::sql
