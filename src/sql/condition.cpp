#include "sql/condition.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/table.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "sql/parse.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;
using Kind = Condition::Kind;

struct Comparison {
  Kind kind;
  Kind negated;
  /// With its sides swapped.
  Kind mirrored;
};

const std::map<std::string, Comparison>& comparisons() {
  static const std::map<std::string, Comparison> all{
      {"COMPARE_EQUAL", {Kind::equal, Kind::not_equal, Kind::equal}},
      {"COMPARE_NOTEQUAL", {Kind::not_equal, Kind::equal, Kind::not_equal}},
      {"COMPARE_LESSTHAN", {Kind::less, Kind::at_least, Kind::greater}},
      {"COMPARE_LESSTHANOREQUALTO", {Kind::at_most, Kind::greater, Kind::at_least}},
      {"COMPARE_GREATERTHAN", {Kind::greater, Kind::at_most, Kind::less}},
      {"COMPARE_GREATERTHANOREQUALTO", {Kind::at_least, Kind::less, Kind::at_most}},
  };
  return all;
}

const Comparison& comparison_of(Kind kind) {
  return std::ranges::find(comparisons(), kind, [](const auto& each) { return each.second.kind; })
      ->second;
}

std::optional<Constant> literal_of(const Json& node) {
  if (text_of(node, "class") != "CONSTANT") return std::nullopt;
  const Json& type = node.at("value").at("type");
  const std::string id = text_of(type, "id");
  const Json value = node.at("value").value("value", Json());
  if (id == "VARCHAR" && value.is_string()) return Constant{.text = value.get<std::string>()};
  if (id == "DOUBLE" && value.is_number()) return Constant{Constant::Kind::real, value.dump()};
  if (!value.is_number_integer()) return std::nullopt;
  if (id == "INTEGER" || id == "BIGINT") return Constant{Constant::Kind::exact, value.dump()};
  if (id != "DECIMAL") return std::nullopt;
  return Constant{Constant::Kind::exact,
                  fmt("{}e-{}", value.dump(), type.at("type_info").at("scale").get<int>())};
}

/// Whether it has one value throughout a transaction, and keeps it when spelled as SQL again.
bool is_steady(const Json& node, const Scope& scope) {
  static const std::set<std::string> functions{
      "+",        "-",          "now",        "today",           "date_trunc",
      "trunc",    "to_years",   "to_months",  "to_weeks",        "to_days",
      "to_hours", "to_minutes", "to_seconds", "to_milliseconds", "to_microseconds"};
  const std::string kind = text_of(node, "class");
  if (kind == "CAST") return is_steady(node.at("child"), scope);
  if (kind == "COLUMN_REF") {
    const std::string name = lower_case(node.at("column_names").front().get<std::string>());
    return scope.is_alone && node.at("column_names").size() == 1 &&
           (name == "current_date" || name == "current_timestamp");
  }
  if (kind == "FUNCTION") {
    return functions.contains(text_of(node, "function_name")) && text_of(node, "schema").empty() &&
           std::ranges::all_of(node.at("children"),
                               [&](const Json& child) { return is_steady(child, scope); });
  }
  const auto literal = literal_of(node);
  return literal && literal->kind != Constant::Kind::real;
}

std::optional<Constant> constant_of(const Json& node, const Scope& scope) {
  if (auto literal = literal_of(node)) return literal;
  if (text_of(node, "class") == "CAST" && text_of(node.at("cast_type"), "id") == "BOOLEAN") {
    // This is how the parser has TRUE and FALSE.
    const std::string word = literal_of(node.at("child")).value_or(Constant()).text;
    if (word != "t" && word != "f") return std::nullopt;
    return Constant{Constant::Kind::boolean, word == "t" ? "true" : "false"};
  }
  if (!is_steady(node, scope)) return std::nullopt;
  return Constant{Constant::Kind::time, node.dump()};
}

/// SQL brings a column and all these to one type, so each can change what the others mean.
std::optional<std::vector<Constant>> constants_of(std::span<const Json> nodes, const Scope& scope) {
  std::vector<Constant> constants;
  std::set<Constant::Kind> kinds;
  for (const Json& node : nodes) {
    auto constant = constant_of(node, scope);
    if (!constant) return std::nullopt;
    kinds.insert(constant->kind);
    constants.push_back(std::move(*constant));
  }
  if (kinds == std::set{Constant::Kind::exact, Constant::Kind::real}) {
    for (Constant& constant : constants) constant.kind = Constant::Kind::real;
  } else if (kinds.size() != 1) {
    return std::nullopt;
  }
  return constants;
}

/// Empty unless the node, if the table has such a column, can only be that.
std::vector<std::string> path_of(const Json& node, const Scope& scope) {
  if (text_of(node, "class") != "COLUMN_REF") return {};
  std::vector<std::string> path;
  for (const Json& name : node.at("column_names")) {
    path.push_back(lower_case(name.get<std::string>()));
  }
  const bool is_qualified = path.size() > 1 && path.front() == scope.table;
  if (is_qualified) path.erase(path.begin());
  if (path.size() > 1 && scope.qualifiers->contains(path.front())) return {};
  return is_qualified || !scope.merges_columns ? path : std::vector<std::string>();
}

Condition negation_of(Condition condition) {
  if (condition.path.empty()) {
    condition.kind = condition.kind == Kind::all ? Kind::any : Kind::all;
    for (Condition& part : condition.parts) part = negation_of(std::move(part));
  } else if (condition.kind == Kind::is_null || condition.kind == Kind::is_not_null) {
    condition.kind = condition.kind == Kind::is_null ? Kind::is_not_null : Kind::is_null;
  } else {
    condition.kind = comparison_of(condition.kind).negated;
  }
  return condition;
}

/// `column` against each of `values`: by the first of `kinds`, and by the last for later ones.
std::optional<Condition> compared(const Json& column, std::span<const Json> values, Kind joiner,
                                  std::pair<Kind, Kind> kinds, const Scope& scope) {
  const std::vector<std::string> path = path_of(column, scope);
  auto constants = path.empty() ? std::nullopt : constants_of(values, scope);
  if (!constants) return std::nullopt;
  Condition joined{.kind = joiner};
  for (Constant& constant : *constants) {
    joined.parts.push_back({.kind = joined.parts.empty() ? kinds.first : kinds.second,
                            .path = path,
                            .constant = std::move(constant)});
  }
  return joined;
}

/// What a node without AND, OR or NOT says, exactly. Nothing if that cannot be put.
std::optional<Condition> test_of(const Json& node, const Scope& scope) {
  const std::string type = text_of(node, "type");
  if (const auto found = comparisons().find(type);
      found != comparisons().end() && text_of(node, "class") == "COMPARISON") {
    const auto [kind, negated, mirrored] = found->second;
    const Json& left = node.at("left");
    const Json& right = node.at("right");
    const auto straight = compared(left, {&right, 1}, Kind::all, {kind, kind}, scope);
    return straight ? straight
                    : compared(right, {&left, 1}, Kind::all, {mirrored, mirrored}, scope);
  }
  if (type == "COMPARE_BETWEEN") {
    const std::vector<Json> ends{node.at("lower"), node.at("upper")};
    return compared(node.at("input"), ends, Kind::all, {Kind::at_least, Kind::at_most}, scope);
  }
  if (type == "COMPARE_IN" || type == "COMPARE_NOT_IN") {
    const std::span children(node.at("children").get_ref<const Json::array_t&>());
    const bool is_in = type == "COMPARE_IN";
    const Kind kind = is_in ? Kind::equal : Kind::not_equal;
    return compared(children.front(), children.subspan(1), is_in ? Kind::any : Kind::all,
                    {kind, kind}, scope);
  }
  if (type != "OPERATOR_IS_NULL" && type != "OPERATOR_IS_NOT_NULL") return std::nullopt;
  Condition test{.kind = type == "OPERATOR_IS_NULL" ? Kind::is_null : Kind::is_not_null,
                 .path = path_of(node.at("children").front(), scope)};
  return test.path.empty() ? std::nullopt : std::optional(test);
}

/// What follows from the node being true, or else from its being false. A null is neither.
Condition implied(const Json& node, bool is_true, const Scope& scope) {
  const std::string type = text_of(node, "type");
  if (type == "OPERATOR_NOT") return implied(node.at("children").front(), !is_true, scope);
  if (text_of(node, "class") == "CONJUNCTION") {
    Condition joined{.kind = (type == "CONJUNCTION_AND") == is_true ? Kind::all : Kind::any};
    for (const Json& child : node.at("children")) {
      joined.parts.push_back(implied(child, is_true, scope));
    }
    return joined;
  }
  std::optional<Condition> test = test_of(node, scope);
  if (!test) return {};
  return is_true ? std::move(*test) : negation_of(std::move(*test));
}

void find_times(Condition& condition, std::vector<Constant*>& times) {
  if (condition.constant.kind == Constant::Kind::time) times.push_back(&condition.constant);
  for (Condition& part : condition.parts) find_times(part, times);
}

std::optional<std::int64_t> microseconds_of(const arrow::Array& value) {
  // Farther than this, hours since 1970 overflow a partition's value.
  constexpr std::int64_t farthest_days = 80'000'000;
  constexpr std::int64_t microseconds_a_day = 86'400'000'000;
  if (value.IsNull(0)) return std::nullopt;
  if (const auto* dates = dynamic_cast<const arrow::Date32Array*>(&value)) {
    const std::int64_t days = dates->Value(0);
    return std::abs(days) < farthest_days ? std::optional(days * microseconds_a_day) : std::nullopt;
  }
  const auto* type = dynamic_cast<const arrow::TimestampType*>(value.type().get());
  if (type == nullptr || type->unit() != arrow::TimeUnit::MICRO) return std::nullopt;
  const std::int64_t time = static_cast<const arrow::TimestampArray&>(value).Value(0);
  return std::abs(time / microseconds_a_day) < farthest_days ? std::optional(time) : std::nullopt;
}

}  // namespace

Condition condition_of(const Json& where, const Scope& scope) {
  return where.is_object() ? implied(where, true, scope) : Condition();
}

void begin_with_times(Database& database, std::span<Condition* const> conditions, Call& call) {
  std::vector<Constant*> times;
  for (Condition* condition : conditions) find_times(*condition, times);
  if (times.empty()) return;
  Json tree = parse(database, "", "SELECT 1", call);
  Json& selected = tree.at("statements").front().at("node").at("select_list");
  selected.clear();
  for (const Constant* time : times) selected.push_back(Json::parse(time->text));
  database.run("BEGIN", call);
  try {
    const auto spelled = database.run("SELECT json_deserialize_sql(?::JSON)", call, {tree.dump()});
    const auto values = database.run(
        static_cast<const arrow::StringArray&>(*spelled->column(0)->chunk(0)).GetString(0), call);
    for (std::size_t i = 0; i < times.size(); ++i) {
      times[i]->microseconds = microseconds_of(*values->column(static_cast<int>(i))->chunk(0));
    }
  } catch (const Error& error) {
    // The query itself will say what is wrong, if it gets as far as that expression.
    if (error.code() != ErrorCode::invalid_query) throw;
    database.run("ROLLBACK", call);
  }
}

}  // namespace streammill::sql
