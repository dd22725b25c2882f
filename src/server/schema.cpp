#include "server/schema.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace streammill::server {

struct Schema::Node {
  enum class Kind : std::uint8_t { text, integer, number, boolean, any, list, map, object, named };

  Kind kind = Kind::any;
  bool optional = false;
  bool nullable = false;
  bool is_label = false;
  bool is_time = false;
  std::optional<std::pair<std::int64_t, std::int64_t>> bounds;
  std::vector<std::string> words;
  std::string description;
  std::string name;
  /// A list's items, a map's values, or what has the name.
  std::optional<Schema> inner;
  Fields fields;
};

namespace {

using Node = Schema::Node;
using Kind = Node::Kind;

[[noreturn]] void refuse(const std::string& where, std::string_view rule) {
  throw Error(ErrorCode::invalid_argument, fmt("{} {}.", where, rule));
}

void check_size(const Node& node, std::int64_t size, std::string_view unit,
                const std::string& where) {
  if (node.bounds && (size < node.bounds->first || size > node.bounds->second)) {
    refuse(where, fmt("must have from {} to {} {}", with_commas(node.bounds->first),
                      with_commas(node.bounds->second), unit));
  }
}

void check_text(const Node& node, const Json& value, const std::string& where) {
  if (!value.is_string()) refuse(where, "must be text");
  const auto& text = value.get_ref<const std::string&>();
  if (!node.words.empty() && std::ranges::find(node.words, text) == node.words.end()) {
    refuse(where, "must be one of: " + join(node.words, ", "));
  }
  std::int64_t characters = 0;
  for (std::string_view rest = text; !rest.empty(); ++characters) {
    const CodePoint point = first_code_point(rest);
    if (point.size == 0 || point.value == 0) refuse(where, "must be UTF-8 without NUL");
    if (node.is_label && drives_terminal(point.value)) {
      refuse(where, "must be one line without control characters");
    }
    rest.remove_prefix(point.size);
  }
  check_size(node, characters, "characters", where);
}

void check_number(const Node& node, const Json& value, const std::string& where) {
  constexpr std::uint64_t greatest = std::numeric_limits<std::int64_t>::max();
  if (node.kind == Kind::integer &&
      (!value.is_number_integer() ||
       (value.is_number_unsigned() && value.get<std::uint64_t>() > greatest))) {
    refuse(where, "must be a whole number that fits in 64 bits");
  }
  if (!value.is_number()) refuse(where, "must be a number");
  if (node.bounds && (value < node.bounds->first || value > node.bounds->second)) {
    refuse(where, fmt("must be from {} to {}", with_commas(node.bounds->first),
                      with_commas(node.bounds->second)));
  }
}

void check_list(const Node& node, const Json& value, const std::string& where) {
  if (!value.is_array()) refuse(where, "must be a list");
  check_size(node, std::ssize(value), "items", where);
  for (std::size_t index = 0; index < value.size(); ++index) {
    node.inner->check(value[index], fmt("{}[{}]", where, index));
  }
}

void check_object(const Node& node, const Json& value, const std::string& where) {
  if (!value.is_object()) refuse(where, "must be an object");
  for (const auto& [key, member] : value.items()) {
    if (node.kind == Kind::map) {
      node.inner->check(member, fmt("{}[{}]", where, in_quotes(key)));
      continue;
    }
    const auto field = std::ranges::find(node.fields, key, &Schema::Fields::value_type::first);
    if (field == node.fields.end()) {
      std::vector<std::string> known;
      known.reserve(node.fields.size());
      for (const auto& each : node.fields) known.push_back(each.first);
      refuse(where, fmt("has no field {}. Its fields are: {}", in_quotes(key), join(known, ", ")));
    }
    field->second.check(member, fmt("{}.{}", where, key));
  }
  for (const auto& [name, field] : node.fields) {
    if (!field.is_optional() && !value.contains(name)) refuse(where, fmt("needs '{}'", name));
  }
}

Json typed(const Node& node, std::string_view type, const char* least, const char* most) {
  Json schema{{"type", type}};
  if (node.bounds) {
    schema[least] = node.bounds->first;
    schema[most] = node.bounds->second;
  }
  return schema;
}

Json describe_text(const Node& node) {
  Json schema = typed(node, "string", "minLength", "maxLength");
  if (!node.words.empty()) schema["enum"] = node.words;
  if (node.is_time) schema["format"] = "date-time";
  return schema;
}

Json describe_object(const Node& node, Json& components) {
  Json properties = Json::object();
  Json required = Json::array();
  for (const auto& [name, field] : node.fields) {
    properties[name] = field.describe(components);
    if (!field.is_optional()) required.push_back(name);
  }
  return {{"type", "object"},
          {"properties", properties},
          {"required", required},
          {"additionalProperties", false}};
}

Json describe_named(const Node& node, Json& components) {
  const Json schema = node.inner->describe(components);
  if (components.value(node.name, schema) != schema) {
    throw Error(ErrorCode::internal, fmt("two schemas are named {}.", node.name));
  }
  components[node.name] = schema;
  return {{"$ref", "#/components/schemas/" + node.name}};
}

Json describe_kind(const Node& node, Json& components) {
  switch (node.kind) {
    case Kind::text:
      return describe_text(node);
    case Kind::integer:
      return typed(node, "integer", "minimum", "maximum");
    case Kind::number:
      return typed(node, "number", "minimum", "maximum");
    case Kind::boolean:
      return {{"type", "boolean"}};
    case Kind::list: {
      Json schema = typed(node, "array", "minItems", "maxItems");
      schema["items"] = node.inner->describe(components);
      return schema;
    }
    case Kind::map:
      return {{"type", "object"}, {"additionalProperties", node.inner->describe(components)}};
    case Kind::object:
      return describe_object(node, components);
    case Kind::named:
      return describe_named(node, components);
    case Kind::any:
      break;
  }
  return Json::object();
}

}  // namespace

Schema::Schema(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Schema Schema::text() { return Schema({.kind = Kind::text}); }
Schema Schema::label() { return Schema({.kind = Kind::text, .is_label = true}).between(1, 200); }
Schema Schema::time() { return Schema({.kind = Kind::text, .is_time = true}); }
Schema Schema::integer() { return Schema({.kind = Kind::integer}); }
Schema Schema::number() { return Schema({.kind = Kind::number}); }
Schema Schema::boolean() { return Schema({.kind = Kind::boolean}); }
Schema Schema::anything() { return Schema({.kind = Kind::any}); }
Schema Schema::list(Schema item) { return Schema({.kind = Kind::list, .inner = std::move(item)}); }
Schema Schema::map(Schema value) { return Schema({.kind = Kind::map, .inner = std::move(value)}); }

Schema Schema::choice(std::vector<std::string> words) {
  return Schema({.kind = Kind::text, .words = std::move(words)});
}

Schema Schema::object(Fields fields) {
  return Schema({.kind = Kind::object, .fields = std::move(fields)});
}

Schema Schema::optional() const {
  Node node = *node_;
  node.optional = true;
  return Schema(std::move(node));
}

Schema Schema::nullable() const {
  Node node = *node_;
  node.nullable = true;
  return Schema(std::move(node));
}

Schema Schema::between(std::int64_t least, std::int64_t most) const {
  if (node_->kind == Kind::named) return node_->inner->between(least, most);
  Node node = *node_;
  node.bounds = {least, most};
  return Schema(std::move(node));
}

Schema Schema::about(std::string description) const {
  Node node = *node_;
  node.description = std::move(description);
  return Schema(std::move(node));
}

Schema Schema::named(std::string name) const {
  return Schema(
      {.kind = Kind::named, .optional = node_->optional, .name = std::move(name), .inner = *this});
}

Schema Schema::with(const Fields& more) const {
  if (node_->kind == Kind::named) return node_->inner->with(more);
  Node node = *node_;
  node.fields.insert(node.fields.end(), more.begin(), more.end());
  return Schema(std::move(node));
}

bool Schema::is_optional() const { return node_->optional; }

void Schema::check(const Json& value, const std::string& where) const {
  if (node_->nullable && value.is_null()) return;
  switch (node_->kind) {
    case Kind::text:
      check_text(*node_, value, where);
      break;
    case Kind::integer:
    case Kind::number:
      check_number(*node_, value, where);
      break;
    case Kind::boolean:
      if (!value.is_boolean()) refuse(where, "must be true or false");
      break;
    case Kind::list:
      check_list(*node_, value, where);
      break;
    case Kind::map:
    case Kind::object:
      check_object(*node_, value, where);
      break;
    case Kind::named:
      node_->inner->check(value, where);
      break;
    case Kind::any:
      break;
  }
}

Json Schema::read(const std::string& text, const std::string& where) const {
  if (node_->kind == Kind::named) return node_->inner->read(text, where);
  const bool is_scalar =
      node_->kind == Kind::integer || node_->kind == Kind::number || node_->kind == Kind::boolean;
  Json value = is_scalar ? Json::parse(text, nullptr, false) : Json(text);
  check(value, where);
  return value;
}

Json Schema::describe(Json& components) const {
  Json schema = describe_kind(*node_, components);
  if (node_->nullable) schema = {{"anyOf", Json::array({schema, Json{{"type", "null"}}})}};
  if (!node_->description.empty()) schema["description"] = node_->description;
  return schema;
}

}  // namespace streammill::server
