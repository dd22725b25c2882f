#include "codec/protobuf/arrow_types.h"

#include <arrow/type.h>

#include "codec/record/digits.h"

namespace streammill::protobuf {
namespace {

using FieldPointer = std::shared_ptr<arrow::Field>;

DataType scalar_type(Type type) {
  switch (type) {
    case Type::float64:
      return arrow::float64();
    case Type::float32:
      return arrow::float32();
    case Type::int64:
    case Type::sint64:
    case Type::sfixed64:
      return arrow::int64();
    case Type::uint64:
    case Type::fixed64:
      return arrow::uint64();
    case Type::int32:
    case Type::sint32:
    case Type::sfixed32:
      return arrow::int32();
    case Type::uint32:
    case Type::fixed32:
      return arrow::uint32();
    case Type::boolean:
      return arrow::boolean();
    case Type::bytes:
      return arrow::binary();
    default:
      return arrow::utf8();
  }
}

DataType decimal_type(const FieldPlan& field) {
  const bool fits = field.precision > 0 && field.precision <= arrow::Decimal128Type::kMaxPrecision;
  return fits ? arrow::decimal128(field.precision, field.scale) : arrow::utf8();
}

FieldPointer to_field(const std::string& name, const FieldPlan& field,
                      record::Expansion& expansion);

arrow::FieldVector fields_of(const MessagePlan& message, record::Expansion& expansion) {
  arrow::FieldVector fields;
  for (const FieldPlan& field : message.fields) {
    fields.push_back(to_field(field.name, field, expansion));
  }
  return fields;
}

/// One of the field's values. `levels` is how many a list or a map around it takes.
FieldPointer to_item(const std::string& name, const FieldPlan& field, int levels,
                     record::Expansion& expansion) {
  if (field.message == nullptr) return expansion.field(name, scalar_type(field.type));
  switch (field.message->meaning) {
    case Meaning::record:
    case Meaning::entry:
      return expansion.nested(name, field.message, levels + 1,
                              [&] { return arrow::struct_(fields_of(*field.message, expansion)); });
    case Meaning::wrapper:
      return to_field(name, field.message->fields.front(), expansion);
    case Meaning::timestamp:
      return expansion.field(name, arrow::timestamp(arrow::TimeUnit::NANO, "UTC"));
    case Meaning::duration:
      return expansion.field(name, arrow::duration(arrow::TimeUnit::NANO));
    case Meaning::date:
      return expansion.field(name, arrow::date32());
    case Meaning::time:
      return expansion.field(name, arrow::time64(arrow::TimeUnit::NANO));
    case Meaning::decimal:
      return record::decimal_field(expansion.field(name, decimal_type(field)));
    default:
      return expansion.json_text(name);
  }
}

FieldPointer to_field(const std::string& name, const FieldPlan& field,
                      record::Expansion& expansion) {
  if (!field.repeated) return to_item(name, field, 0, expansion);
  if (!field.is_map())
    return expansion.field(name, arrow::list(to_item("item", field, 1, expansion)));
  const auto& entry = field.message->fields;
  return expansion.field(
      name, arrow::map(scalar_type(entry[0].type), to_item("value", entry[1], 2, expansion)));
}

}  // namespace

arrow::FieldVector to_fields(const MessagePlan& message, record::Expansion expansion) {
  expansion.begin_at(&message);
  return fields_of(message, expansion);
}

}  // namespace streammill::protobuf
