#include "lake/fitting/new_field.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "codec/builders.h"
#include "codec/json/encoder.h"
#include "lake/fitting/plain.h"
#include "schema/arrow_types.h"
#include "schema/markers.h"

namespace streammill::lake::fitting {
namespace {

using arrow::Type;

Shape number_shape(std::string_view text) {
  if (text.find_first_of(".eE") != std::string_view::npos) return {.kind = Kind::floating};
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.size() > max_integer_digits) return {.kind = Kind::json};
  const auto beyond = [text](std::string_view bound) {
    return std::pair(text.size(), text) > std::pair(bound.size(), bound);
  };
  const bool is_huge = beyond(negative ? "9223372036854775808" : "9223372036854775807");
  return {.kind = Kind::integer,
          .integers = {.negative = negative,
                       .beyond_double = beyond("9007199254740992"),
                       .beyond_int64 = is_huge,
                       .beyond_uint64 = is_huge}};
}

Shape shape_of(const Cell& json) {
  using Given = record::Value::Kind;
  const Given kind = json.value.kind;
  if (kind == Given::null) return {};
  if (kind == Given::boolean) return {.kind = Kind::boolean};
  if (kind == Given::real) return {.kind = Kind::floating};
  if (kind == Given::decimal) return number_shape(json.value.text);
  if (kind == Given::text) return {.kind = Kind::string};
  Shape shape{.kind = kind == Given::list ? Kind::list : Kind::object};
  if (kind == Given::list) shape.children.emplace_back();
  for (std::int64_t i = 0; i < json.value.size; ++i) {
    if (kind == Given::list) {
      widen(shape.children.front(), shape_of(json.item(i)));
    } else {
      widen(shape, {.kind = Kind::object,
                    .names = {std::string(json.key(i).value.text)},
                    .children = {shape_of(json.item(i))}});
    }
  }
  return shape;
}

/// Null if only JSON text holds all its values.
DataType decimal_type(const arrow::DecimalType& type) {
  const int scale = std::max(type.scale(), 0);
  const int precision = std::max(type.precision() - std::min(type.scale(), 0), scale);
  if (std::cmp_greater(precision, max_integer_digits)) return nullptr;
  return arrow::decimal128(precision, scale);
}

DataType scalar_type(const DataType& type) {
  switch (type->id()) {
    case Type::INT8:
    case Type::INT16:
    case Type::UINT8:
    case Type::UINT16:
      return arrow::int32();
    case Type::UINT32:
      return arrow::int64();
    case Type::UINT64:
      return arrow::decimal128(20, 0);
    case Type::HALF_FLOAT:
      return arrow::float32();
    case Type::DECIMAL32:
    case Type::DECIMAL64:
    case Type::DECIMAL128:
    case Type::DECIMAL256:
      return decimal_type(static_cast<const arrow::DecimalType&>(*type));
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return arrow::utf8();
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
      return arrow::binary();
    case Type::FIXED_SIZE_BINARY:
      return type->byte_width() > 0 ? type : arrow::binary();
    case Type::DATE64:
      return arrow::date32();
    case Type::TIME32:
    case Type::TIME64:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case Type::TIMESTAMP:
      return arrow::timestamp(
          arrow::TimeUnit::MICRO,
          static_cast<const arrow::TimestampType&>(*type).timezone().empty() ? "" : "UTC");
    case Type::DICTIONARY:
      return scalar_type(static_cast<const arrow::DictionaryType&>(*type).value_type());
    default:
      return type;
  }
}

bool is_uuid_text(const arrow::Field& field) { return has_marker(field, uuid_text_marker); }

/// Of a plain column, with Iceberg's types wherever it has shown any.
FieldPointer nearest(const arrow::Field& field, const std::string& name) {
  const arrow::DataType& type = *field.type();
  if (is_list(type)) return arrow::field(name, arrow::list(nearest(*type.field(0), "element")));
  if (const auto* map = dynamic_cast<const arrow::MapType*>(&type)) {
    return arrow::field(name, std::make_shared<arrow::MapType>(
                                  nearest(*map->key_field(), "key")->WithNullable(false),
                                  nearest(*map->item_field(), "value")));
  }
  if (type.id() == Type::STRUCT) {
    arrow::FieldVector members;
    for (const auto& member : type.fields()) members.push_back(nearest(*member, member->name()));
    return arrow::field(name, arrow::struct_(members));
  }
  const DataType scalar = scalar_type(field.type());
  if (!scalar || (scalar->id() == Type::STRING && has_json_marker(field))) {
    return json_text_field(name, arrow::utf8());
  }
  if (!is_uuid_text(field)) return arrow::field(name, scalar);
  return arrow::field(name, scalar, true,
                      arrow::key_value_metadata({std::string(uuid_text_marker)}, {"true"}));
}

/// Without what has shown no type, and without a repeated member. Null if that leaves nothing.
FieldPointer typed_part(const FieldPointer& field) {
  const arrow::DataType& type = *field->type();
  if (type.id() == Type::NA) return nullptr;
  if (is_uuid_text(*field)) return uuid_field(field->name())->WithNullable(field->nullable());
  if (!arrow::is_nested(type.id())) return field;
  arrow::FieldVector children;
  std::set<std::string_view> names;
  for (const FieldPointer& child : nested_fields(type)) {
    if (!names.insert(child->name()).second) continue;
    if (FieldPointer typed = typed_part(child)) children.push_back(std::move(typed));
  }
  const std::size_t fewest = type.id() == Type::MAP ? 2 : 1;
  return children.size() < fewest ? nullptr : with_parts(field, children);
}

FieldPointer with_distinct_members(const FieldPointer& field, const std::string& prefix,
                                   Paths& paths) {
  const std::string within = prefix + field->name() + ".";
  arrow::FieldVector children = nested_fields(*field->type());
  if (field->type()->id() == Type::STRUCT) paths.claim(within, children);
  for (FieldPointer& child : children) child = with_distinct_members(child, within, paths);
  return with_parts(field, children);
}

}  // namespace

void NewField::meet(const Cell& json) { widen(shape, shape_of(json)); }

FieldPointer NewField::field() const {
  std::deque<Extent> extents;
  std::vector<FieldVersion> versions;
  versions.reserve(columns.size() + 1);
  for (const Column& column : columns) {
    versions.push_back(
        {nearest(*column.field, name), &extents.emplace_back(Extent::of(*column.values->data()))});
  }
  Shape row{.kind = Kind::object, .names = {name}, .children = {shape}};
  settle(row, false);
  versions.push_back({nearest(*to_field(name, row.children.front()), name),
                      &extents.emplace_back(Extent::of(row.children.front()))});
  return typed_part(nearest(*join_fields(versions), name));
}

arrow::FieldVector admit(arrow::FieldVector added, const std::string& prefix, Paths& paths,
                         FieldId& last_id) {
  paths.claim(prefix, added);
  for (FieldPointer& field : added) {
    field = with_new_ids(with_distinct_members(field, prefix, paths), last_id);
  }
  return added;
}

}  // namespace streammill::lake::fitting
