#include "sql/table_uses.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "sql/parse.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;

/// Has `visit` see each object of a tree, outermost first.
template <class Visit>
void walk(const Json& node, const Visit& visit) {
  if (node.is_object()) visit(node);
  if (!node.is_structured()) return;
  for (const Json& child : node) walk(child, visit);
}

bool has(const Json& node, const char* key) { return node.contains(key) && !node.at(key).empty(); }

bool merges_columns(const Json& from) {
  return text_of(from, "type") == "JOIN" &&
         (has(from, "using_columns") || text_of(from, "ref_type") == "NATURAL" ||
          merges_columns(from.at("left")) || merges_columns(from.at("right")));
}

/// Those tables of a FROM clause in which leaving out a row removes only the rows made from it.
void find_filtered(const Json& from, std::vector<const Json*>& tables) {
  if (has(from, "sample") || has(from, "column_name_alias")) return;
  if (text_of(from, "type") == "BASE_TABLE") tables.push_back(&from);
  const std::string manner = text_of(from, "ref_type");
  if (manner != "REGULAR" && manner != "CROSS" && manner != "NATURAL") return;
  const std::string join = text_of(from, "join_type");
  if (join == "INNER" || join == "LEFT" || join == "SEMI" || join == "ANTI") {
    find_filtered(from.at("left"), tables);
  }
  if (join == "INNER" || join == "RIGHT") find_filtered(from.at("right"), tables);
}

class Uses {
 public:
  explicit Uses(const Json& tree) {
    walk(tree, [this](const Json& node) { note_names(node); });
    walk(tree, [this](const Json& node) {
      const std::string type = text_of(node, "type");
      if (type == "SELECT_NODE" && !hides_tables_) note_select(node);
      if (type == "BASE_TABLE") note_table(node);
    });
  }

  std::vector<TableUse> tables;

 private:
  void note_names(const Json& node) {
    for (const char* key : {"alias", "catalog_name", "schema_name", "table_name"}) {
      qualifiers_.insert(lower_case(text_of(node, key)));
    }
    if (node.contains("cte_map")) {
      for (const Json& entry : node.at("cte_map").at("map")) {
        defined_.insert(lower_case(text_of(entry, "key")));
      }
    }
    if (text_of(node, "type") == "SHOW_REF" && !has(node, "query")) {
      throw QueryError(
          "SHOW is not offered. List the tables with sm.tables(), or streammill "
          "table list.",
          false);
    }
    if (text_of(node, "type") == "TABLE_FUNCTION") {
      // Such as query_table('orders').
      const std::string name = text_of(node.at("function"), "function_name");
      hides_tables_ |= name != "range" && name != "generate_series" && name != "unnest";
      qualifiers_.insert(name);
    }
  }

  void note_select(const Json& select) {
    if (has(select, "sample") || !has(select, "from_table")) return;
    const Json& from = select.at("from_table");
    std::vector<const Json*> filtered;
    find_filtered(from, filtered);
    for (const Json* table : filtered) {
      const std::string alias = text_of(*table, "alias");
      const Scope scope{.table = lower_case(alias.empty() ? text_of(*table, "table_name") : alias),
                        .qualifiers = &qualifiers_,
                        .merges_columns = merges_columns(from),
                        .is_alone = table == &from && !qualifiers_.contains("current_date") &&
                                    !qualifiers_.contains("current_timestamp")};
      conditions_[table] = condition_of(select.at("where_clause"), scope);
    }
  }

  void note_table(const Json& table) {
    const std::vector<std::string> parts = parts_of(table);
    auto use = std::ranges::find(tables, parts, &TableUse::parts);
    if (use == tables.end()) {
      const bool is_defined = parts.size() == 1 && defined_.contains(lower_case(parts.front()));
      use = tables.insert(use, {.parts = parts, .defined_in_query = is_defined});
    }
    use->condition.parts.push_back(std::move(conditions_[&table]));
  }

  std::set<std::string> qualifiers_{"main", "memory", "temp", "system", "unnamed_subquery"};
  std::set<std::string> defined_;
  bool hides_tables_ = false;
  std::map<const Json*, Condition> conditions_;
};

/// Gives whether `default.` began at that character.
bool quote_default(std::string& query, std::size_t character) {
  constexpr std::string_view word = "default";
  const std::size_t at = byte_of_character(query, character);
  if (lower_case(query.substr(at, word.size() + 1)) != "default.") return false;
  query.replace(at, word.size(), identifier(word));
  return true;
}

}  // namespace

void check_not_reserved(const std::vector<std::string>& parts) {
  static const std::set<std::string> reserved{
      "main", "memory", "system", "temp", "information_schema", "pg_catalog"};
  if (parts.size() == 1 || !reserved.contains(lower_case(parts.front()))) return;
  throw QueryError(fmt("SQL keeps {} for itself. For a table of that namespace, put the "
                       "whole name in double quotes: {}.",
                       in_quotes(parts.front()), printable(identifier(join(parts, ".")))),
                   false);
}

bool Spellings::add(const std::vector<std::string>& parts, const std::string& table) {
  const bool in_main = parts.size() == 3 && lower_case(parts[1]) == "main";
  const auto [twin, is_new] =
      tables_.emplace(lower_case(in_main ? parts[0] + "\n" + parts[2] : join(parts, "\n")), table);
  if (twin->second == table) return is_new;
  throw QueryError(fmt("the SQL names both {} and {}, which it cannot tell apart. Put one of them "
                       "whole in double quotes.",
                       in_quotes(twin->second), in_quotes(table)),
                   false);
}

std::vector<std::string> parts_of(const Json& table) {
  std::vector<std::string> parts{text_of(table, "catalog_name"), text_of(table, "schema_name"),
                                 text_of(table, "table_name")};
  std::erase(parts, "");
  return parts;
}

Json parse_with_namespaces(Database& database, std::string& query, Call& call) {
  while (true) {
    try {
      return parse(database, "", query, call);
    } catch (const SyntaxError& error) {
      if (!error.character() || !quote_default(query, *error.character())) throw;
    }
  }
}

TableQuery parse_table_query(Database& database, std::string query, Call& call) {
  Uses uses(parse_with_namespaces(database, query, call));
  return {.text = std::move(query), .tables = std::move(uses.tables)};
}

}  // namespace streammill::sql
