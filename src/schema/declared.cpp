#include "schema/declared.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "schema/markers.h"
#include "schema/names.h"

namespace streammill {
namespace {

Shape shape_of(const arrow::Field& field, std::string& beyond_json);

void add_field(Shape& object, const arrow::Field& field, std::string& beyond_json) {
  if (std::ranges::find(object.names, field.name()) != object.names.end()) {
    throw Error(ErrorCode::invalid_argument,
                fmt("schema names the field {} twice. Remove one.", in_quotes(field.name())));
  }
  object.names.push_back(field.name());
  object.children.push_back(shape_of(field, beyond_json));
}

Shape shape_of(const arrow::Field& field, std::string& beyond_json) {
  const arrow::DataType& type = *field.type();
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::NA) return {};
  if (id == arrow::Type::BOOL) return {.kind = Kind::boolean};
  if (arrow::is_integer(id)) {
    return {.kind = Kind::integer, .integers = {.beyond_int64 = id == arrow::Type::UINT64}};
  }
  if (arrow::is_decimal(id) && static_cast<const arrow::DecimalType&>(type).scale() == 0) {
    return {.kind = Kind::integer,
            .integers = {.negative = true, .beyond_int64 = true, .beyond_uint64 = true}};
  }
  if (arrow::is_decimal(id)) return {.kind = Kind::floating, .integers = {.beyond_double = true}};
  if (arrow::is_floating(id)) return {.kind = Kind::floating};
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) {
    return {.kind = has_marker(field, json_text_marker) ? Kind::json : Kind::string};
  }
  if (id == arrow::Type::TIMESTAMP || id == arrow::Type::DATE32) return {.kind = Kind::string};
  if (id == arrow::Type::LIST || id == arrow::Type::LARGE_LIST) {
    return {.kind = Kind::list, .children = {shape_of(*type.field(0), beyond_json)}};
  }
  if (id == arrow::Type::MAP) {
    return {.kind = Kind::map,
            .children = {
                shape_of(*static_cast<const arrow::MapType&>(type).item_field(), beyond_json)}};
  }
  if (id != arrow::Type::STRUCT) {
    beyond_json =
        fmt("schema gives {} the type {}, which JSON cannot fill. Use a boolean, number, "
            "string, date, timestamp, list, struct or map.",
            in_quotes(field.name()), printable(type.ToString()));
    return {};
  }
  Shape object{.kind = Kind::object};
  for (const auto& child : type.fields()) add_field(object, *child, beyond_json);
  return object;
}

bool holds_decimals(const Shape& shape) {
  return is_decimal(shape) || std::ranges::any_of(shape.children, holds_decimals);
}

}  // namespace

Shape as_stored(Shape shape) {
  if (is_decimal(shape)) return {.kind = Kind::string};
  for (Shape& child : shape.children) child = as_stored(std::move(child));
  return shape;
}

std::shared_ptr<const DeclaredSchema> DeclaredSchema::from_arrow(const arrow::Schema& schema) {
  auto declared = std::make_shared<DeclaredSchema>();
  for (const auto& field : schema.fields()) {
    if (is_metadata_column(field->name())) continue;
    add_field(declared->shape, *field, declared->beyond_json);
    declared->fields.push_back(field->WithNullable(true));
  }
  declared->has_decimals = holds_decimals(declared->shape);
  return declared;
}

}  // namespace streammill
