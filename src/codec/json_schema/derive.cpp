// json_schema_for, which json_schema.h declares.

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "codec/json/encoder.h"
#include "codec/json_schema/json_schema.h"
#include "schema/markers.h"

namespace streammill {
namespace {

using Json = nlohmann::ordered_json;
using arrow::Type;

Json schema_of(const arrow::Field& field);

Json nullable(const char* type) { return {{"type", {type, "null"}}}; }

Json nullable(const char* type, const char* keyword, Json value) {
  Json schema = nullable(type);
  schema[keyword] = std::move(value);
  return schema;
}

Json properties_of(const arrow::FieldVector& fields) {
  Json properties = Json::object();
  for (const auto& field : fields) properties[field->name()] = schema_of(*field);
  return properties;
}

/// Of the forms that JsonEncoder gives.
Json schema_of(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  const Type::type id = type.id();
  if (holds_json_text(field)) return Json::object();
  if (const auto* coded = dynamic_cast<const arrow::DictionaryType*>(&type)) {
    return schema_of(*field.WithType(coded->value_type()));
  }
  if (id == Type::BOOL) return nullable("boolean");
  if (arrow::is_integer(id)) return nullable("integer");
  if (arrow::is_floating(id) || arrow::is_decimal(id)) return nullable("number");
  if (id == Type::STRUCT) return nullable("object", "properties", properties_of(type.fields()));
  const bool is_pairs = id == Type::LARGE_LIST && has_marker(field, map_marker) &&
                        type.field(0)->type()->num_fields() == 2;
  if (id == Type::MAP || is_pairs) {
    return nullable("object", "additionalProperties", schema_of(*type.field(0)->type()->field(1)));
  }
  if (arrow::is_list_like(id) || arrow::is_list_view(id)) {
    return nullable("array", "items", schema_of(*type.field(0)));
  }
  if (id == Type::DATE32 || id == Type::DATE64) return nullable("string", "format", "date");
  // A date-time must have a zone.
  if (id == Type::TIMESTAMP && !static_cast<const arrow::TimestampType&>(type).timezone().empty()) {
    return nullable("string", "format", "date-time");
  }
  const bool is_open = id == Type::NA || id == Type::EXTENSION || type.num_fields() > 0;
  return is_open ? Json::object() : nullable("string");
}

}  // namespace

std::string json_schema_for(const arrow::Schema& columns, std::string_view title) {
  const Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
                    {"title", title},
                    {"type", "object"},
                    {"properties", properties_of(columns.fields())}};
  return json_text_of(schema);
}

}  // namespace streammill
