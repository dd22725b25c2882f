#include "sql/sandbox/classify.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/text.h"
#include "sql/parse.h"
#include "sql/table_uses.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

/// They make rows from their arguments alone.
bool is_pure_table_function(const std::string& name) {
  static const std::set<std::string> pure{"generate_series", "json_each", "json_tree", "range",
                                          "unnest"};
  return pure.contains(name);
}

/// They read or change the database's own state, or bind SQL that is hidden in a string.
bool reaches_outside(const std::string& name) {
  static const std::set<std::string> names{"current_setting",      "currval", "format_type",
                                           "get_block_size",       "getenv",  "getvariable",
                                           "json_serialize_plan",  "nextval", "pg_get_viewdef",
                                           "pg_get_constraintdef", "setseed", "write_log"};
  return names.contains(name);
}

std::optional<std::size_t> byte_of(const Json& node) {
  const auto byte = node.value("query_location", SIZE_MAX);
  return byte == SIZE_MAX ? std::nullopt : std::optional(byte);
}

[[noreturn]] void refuse(const Json& node, const std::string& message) {
  throw QueryError(message, false, byte_of(node));
}

class Classifier {
 public:
  void visit(const Json& node) {
    if (node.is_array()) {
      for (const Json& item : node) visit(item);
    }
    if (!node.is_object()) return;
    const std::size_t outer = defined_.size();
    if (node.contains("cte_map")) define(node.at("cte_map").at("map"));
    judge(node);
    const bool recurs = text_of(node, "type") == "RECURSIVE_CTE_NODE";
    for (const auto& [key, child] : node.items()) {
      if (key == "cte_map") continue;
      const bool sees_itself = recurs && key == "right";
      if (sees_itself) defined_.push_back(lower_case(text_of(node, "cte_name")));
      visit(child);
      if (sees_itself) defined_.pop_back();
    }
    defined_.resize(outer);
  }

  std::vector<NamedTable> tables;

 private:
  /// Each sees those before it.
  void define(const Json& clauses) {
    for (const Json& clause : clauses) {
      visit(clause.at("value"));
      defined_.push_back(lower_case(text_of(clause, "key")));
    }
  }

  void judge(const Json& node) {
    const std::string type = text_of(node, "type");
    if (type == "BASE_TABLE") note_table(node);
    if (type == "SHOW_REF" && node.value("query", Json()).is_null()) {
      refuse(node, "SHOW is not offered. DESCRIBE a table to see its columns.");
    }
    if (type == "TABLE_FUNCTION") {
      const std::string name = lower_case(text_of(node.at("function"), "function_name"));
      if (is_pure_table_function(name)) return;
      refuse(node, fmt("the table function {} is not offered, as a query here reads no files, "
                       "network or settings. Select from a table, or from range, generate_series, "
                       "unnest, json_each or json_tree.",
                       in_quotes(name)));
    }
    if (const std::string name = lower_case(text_of(node, "function_name"));
        reaches_outside(name)) {
      refuse(node, fmt("the function {} is not offered, as a query here reads and changes nothing "
                       "but its tables' rows. Leave it out.",
                       in_quotes(name)));
    }
  }

  void note_table(const Json& node) {
    const Names parts = parts_of(node);
    // `recurring.name` is how a recursive clause with USING KEY reads all its rows so far.
    const bool may_be_defined =
        parts.size() == 1 || (parts.size() == 2 && lower_case(parts.front()) == "recurring");
    if (may_be_defined && std::ranges::count(defined_, lower_case(parts.back())) > 0) return;
    const std::size_t byte = byte_of(node).value_or(0);
    const auto known = std::ranges::find(tables, parts, &NamedTable::parts);
    if (known == tables.end()) {
      tables.push_back({.parts = parts, .byte = byte});
    } else {
      known->byte = std::min(known->byte, byte);
    }
  }

  Names defined_;
};

}  // namespace

std::vector<NamedTable> classify(const Json& tree) {
  const Json& statement = tree.at("statements").front();
  if (!statement.value("named_param_map", Json()).empty()) {
    throw QueryError("the SQL has a parameter, such as ? or $1. Write its value in.", false);
  }
  Classifier classifier;
  classifier.visit(statement);
  std::ranges::sort(classifier.tables, {}, &NamedTable::byte);
  return std::move(classifier.tables);
}

}  // namespace streammill::sql
