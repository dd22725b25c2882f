#include "avro/schema.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <set>
#include <utility>

#include "avro/defaults.h"
#include "base/error.h"
#include "base/text.h"

namespace streammill::avro {
namespace {

using Json = nlohmann::json;

constexpr auto kind_names =
    std::to_array<std::string_view>({"null", "boolean", "int", "long", "float", "double", "bytes",
                                     "string", "record", "enum", "array", "map", "fixed", "union"});

struct LogicalRule {
  std::string_view name;
  Kind kind;
  Logical logical;
  int scale = 0;
  std::size_t size = 0;
};

constexpr auto logical_rules = std::to_array<LogicalRule>({
    {"big-decimal", Kind::bytes, Logical::big_decimal},
    {"uuid", Kind::string, Logical::uuid},
    {"uuid", Kind::fixed, Logical::uuid, 0, 16},
    {"date", Kind::int32, Logical::date},
    {"time-millis", Kind::int32, Logical::time, 3},
    {"time-micros", Kind::int64, Logical::time, 6},
    {"timestamp-millis", Kind::int64, Logical::timestamp, 3},
    {"timestamp-micros", Kind::int64, Logical::timestamp, 6},
    {"timestamp-nanos", Kind::int64, Logical::timestamp, 9},
    {"local-timestamp-millis", Kind::int64, Logical::local_timestamp, 3},
    {"local-timestamp-micros", Kind::int64, Logical::local_timestamp, 6},
    {"local-timestamp-nanos", Kind::int64, Logical::local_timestamp, 9},
    {"duration", Kind::fixed, Logical::duration, 0, 12},
});

[[noreturn]] void refuse(std::string_view place, std::string_view problem) {
  throw Error(ErrorCode::invalid_schema,
              fmt("the Avro schema is invalid{}: {}",
                  place.empty() ? "" : fmt(" at {}", in_quotes(place)), problem));
}

void check_depth(const Json& node, int depth) {
  if (!node.is_structured()) return;
  if (depth == max_schema_depth) {
    refuse("", fmt("it is nested deeper than the limit of {} levels. Flatten it.", depth));
  }
  for (const Json& child : node) check_depth(child, depth + 1);
}

Json parse_json(std::string_view text, std::string_view what) {
  try {
    Json document = Json::parse(text, nullptr, true, true);
    check_depth(document, 0);
    return document;
  } catch (const Json::exception& error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    refuse("",
           fmt("{} is not JSON ({}).", what, printable(reason.substr(0, reason.find("; last")))));
  }
}

std::optional<Kind> kind_named(std::string_view name) {
  if (name == "error") return Kind::record;
  const auto* found = std::ranges::find(kind_names, name);
  if (found == kind_names.end() || name == "union") return std::nullopt;
  return static_cast<Kind>(found - kind_names.begin());
}

bool is_named(Kind kind) {
  return kind == Kind::record || kind == Kind::enumeration || kind == Kind::fixed;
}

const Json& member(const Json& node, const char* key, std::string_view place) {
  const auto found = node.find(key);
  if (found == node.end()) refuse(place, fmt("\"{}\" is missing.", key));
  return *found;
}

const Json& list_member(const Json& node, const char* key, std::string_view place) {
  const Json& list = member(node, key, place);
  if (!list.is_array()) refuse(place, fmt("\"{}\" must be a list.", key));
  return list;
}

std::string name_in(const Json& node, std::string_view place) {
  const Json& name = member(node, "name", place);
  if (!name.is_string() || name.get_ref<const std::string&>().empty()) {
    refuse(place, "\"name\" must be a string that is not empty.");
  }
  return name.get<std::string>();
}

std::optional<int> natural_number(const Json& node, const char* key) {
  const auto found = node.find(key);
  if (found == node.end() || !found->is_number_unsigned() || *found > INT_MAX) return std::nullopt;
  return found->get<int>();
}

std::string qualified(const std::string& name, std::string_view space) {
  if (name.starts_with('.')) return name.substr(1);
  return space.empty() || name.find('.') != std::string::npos ? name : fmt("{}.{}", space, name);
}

std::string_view namespace_of(std::string_view full_name) {
  const std::size_t dot = full_name.rfind('.');
  return dot == std::string_view::npos ? "" : full_name.substr(0, dot);
}

Attributes attributes_of(const Json& node) {
  constexpr auto structure = std::to_array<std::string_view>(
      {"type", "name", "namespace", "fields", "symbols", "items", "values", "size"});
  Attributes attributes;
  for (const auto& item : node.items()) {
    if (std::ranges::find(structure, item.key()) == structure.end()) {
      attributes[item.key()] = item.value().dump();
    }
  }
  return attributes;
}

void set_decimal(Type& type, const Json& node) {
  const auto precision = natural_number(node, "precision");
  const auto scale = node.contains("scale") ? natural_number(node, "scale") : 0;
  if (!precision || !scale || *precision == 0 || *scale > *precision) return;
  const double room = ((8.0 * static_cast<double>(type.size)) - 1) * std::log10(2.0);
  if (type.kind != Kind::bytes && (type.kind != Kind::fixed || *precision > room)) return;
  type.logical = Logical::decimal;
  type.precision = *precision;
  type.scale = *scale;
}

void annotate(Type& type, const Json& node) {
  type.attributes = attributes_of(node);
  const auto given = node.find("logicalType");
  if (given == node.end() || !given->is_string()) return;
  const auto& name = given->get_ref<const std::string&>();
  if (name == "decimal") set_decimal(type, node);
  for (const LogicalRule& rule : logical_rules) {
    if (rule.name != name || rule.kind != type.kind || rule.size != type.size) continue;
    type.logical = rule.logical;
    type.scale = rule.scale;
  }
}

/// Names are looked up only once every text has been read, so that order does not matter.
class Parser {
 public:
  explicit Parser(std::deque<Type>& types) : types_(&types) {}

  void read(const Json& document, const Type*& root) {
    defined_here_.clear();
    read(document, "", "", root);
  }

  void finish() {
    for (const Use& use : uses_) *use.target = &find(use);
    for (Type& type : *types_) {
      for (Field& field : type.fields) field.default_value = defaults_.encode(field);
    }
  }

 private:
  struct Use {
    std::string name;
    std::string_view space;
    std::string place;
    const Type** target;
  };

  Type& add(Kind kind) { return types_->emplace_back(Type{.kind = kind}); }

  void read(const Json& node, std::string_view space, const std::string& place,
            const Type*& target) {
    if (node.is_array()) {
      target = &read_choice(node, space, place);
      return;
    }
    if (!node.is_string() && !node.is_object()) {
      refuse(place, fmt("a type is a name, an object or a list, not {}.", in_quotes(node.dump())));
    }
    const Json& spelled = node.is_object() ? member(node, "type", place) : node;
    if (!spelled.is_string()) {
      read(spelled, space, place, target);
      return;
    }
    const auto& name = spelled.get_ref<const std::string&>();
    const auto kind = kind_named(name);
    if (!kind || (node.is_string() && *kind > Kind::string)) {
      uses_.push_back({.name = name, .space = space, .place = place, .target = &target});
      return;
    }
    Type& type = add(*kind);
    target = &type;
    if (node.is_object()) define(type, node, space, place);
  }

  const Type& read_choice(const Json& node, std::string_view space, const std::string& place) {
    Type& type = add(Kind::choice);
    type.branches.resize(node.size());
    for (std::size_t i = 0; i < node.size(); ++i) {
      read(node[i], space, place, type.branches[i]);
      if (type.branches[i] != nullptr && type.branches[i]->kind == Kind::choice) {
        refuse(place, "a union holds a union. List the branches of both together.");
      }
    }
    const auto is_null = [](const Type* each) {
      return each != nullptr && each->kind == Kind::null;
    };
    if (std::ranges::count_if(type.branches, is_null) > 1) refuse(place, "a union has null twice.");
    return type;
  }

  void define(Type& type, const Json& node, std::string_view space, const std::string& place) {
    if (is_named(type.kind)) name(type, node, space, place);
    if (type.kind == Kind::record) read_fields(type, node);
    if (type.kind == Kind::enumeration) read_symbols(type, node);
    if (type.kind == Kind::array) read(member(node, "items", place), space, place, type.items);
    if (type.kind == Kind::map) read(member(node, "values", place), space, place, type.items);
    if (type.kind == Kind::fixed) {
      const auto size = natural_number(node, "size");
      if (!size) refuse(type.name, "\"size\" must be a number of bytes.");
      type.size = static_cast<std::size_t>(*size);
    }
    annotate(type, node);
  }

  void name(Type& type, const Json& node, std::string_view space, const std::string& place) {
    if (const auto own = node.find("namespace"); own != node.end() && own->is_string()) {
      space = own->get_ref<const std::string&>();
    }
    type.name = qualified(name_in(node, place), space);
    check_length(type.name);
    if (!defined_here_.insert(type.name).second) {
      refuse(place, fmt("{} is defined twice. After the first time, give only its name.",
                        in_quotes(type.name)));
    }
    named_.emplace(type.name, &type);
  }

  /// Every field of a record repeats these, so long ones would take memory out of all proportion.
  static void check_length(const std::string& name) {
    constexpr std::size_t longest = 1000;
    if (name.size() <= longest) return;
    refuse(name, fmt("the name is longer than the limit of {} bytes.", with_commas(longest)));
  }

  void read_fields(Type& record, const Json& node) {
    const Json& fields = list_member(node, "fields", record.name);
    record.fields.resize(fields.size());
    std::set<std::string_view> seen;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Json& given = fields[i];
      Field& field = record.fields[i];
      field.name = name_in(given, fmt("{}, field {}", record.name, i + 1));
      check_length(field.name);
      const std::string place = fmt("{}.{}", record.name, field.name);
      if (!seen.insert(field.name).second) refuse(place, "two fields have this name.");
      read(member(given, "type", place), namespace_of(record.name), place, field.type);
      field.attributes = attributes_of(given);
      if (given.contains("default")) defaults_.declare(field, given["default"]);
    }
  }

  static void read_symbols(Type& type, const Json& node) {
    std::set<std::string_view> seen;
    for (const Json& symbol : list_member(node, "symbols", type.name)) {
      if (!symbol.is_string()) refuse(type.name, "each symbol must be a string.");
      const auto& text = symbol.get_ref<const std::string&>();
      check_length(text);
      if (!seen.insert(text).second) refuse(type.name, fmt("{} is there twice.", in_quotes(text)));
      type.symbols.push_back(text);
    }
  }

  [[nodiscard]] const Type& find(const Use& use) const {
    for (const std::string& name : {qualified(use.name, use.space), use.name}) {
      if (const auto found = named_.find(name); found != named_.end()) return *found->second;
    }
    std::vector<std::string> known(kind_names.begin(), kind_names.begin() + 8);
    for (const auto& each : named_) known.emplace_back(each.first);
    const std::string near = did_you_mean(use.name, known);
    refuse(use.place, fmt("no type is named {}.{}", in_quotes(use.name),
                          near.empty() ? " Define it, or refer to the schema that does." : near));
  }

  std::deque<Type>* types_;
  std::map<std::string_view, const Type*, std::less<>> named_;
  std::set<std::string_view> defined_here_;
  std::vector<Use> uses_;
  Defaults defaults_;
};

}  // namespace

std::string_view name_of(Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

Schema::Schema(std::string_view text, std::span<const std::string> references)
    : types_(std::make_shared<std::deque<Type>>()) {
  Parser parser(*types_);
  std::deque<Json> documents;
  parser.read(documents.emplace_back(parse_json(text, "it")), root_);
  const Type* referred = nullptr;
  for (const std::string& reference : references) {
    parser.read(documents.emplace_back(parse_json(reference, "a reference")), referred);
  }
  parser.finish();
}

}  // namespace streammill::avro
