#include "lake/schema.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"

namespace streammill::lake {
namespace {

using FieldPointer = std::shared_ptr<arrow::Field>;

// Arrow's own mark, so that other libraries see a UUID too.
constexpr std::string_view extension_key = "ARROW:extension:name";
constexpr std::string_view uuid_extension = "arrow.uuid";

const auto& plain_types() {
  static const auto types =
      std::to_array<std::pair<std::string_view, std::shared_ptr<arrow::DataType>>>({
          {"boolean", arrow::boolean()},
          {"int", arrow::int32()},
          {"long", arrow::int64()},
          {"float", arrow::float32()},
          {"double", arrow::float64()},
          {"date", arrow::date32()},
          {"time", arrow::time64(arrow::TimeUnit::MICRO)},
          {"timestamp", arrow::timestamp(arrow::TimeUnit::MICRO)},
          {"timestamptz", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
          {"string", arrow::utf8()},
          {"binary", arrow::binary()},
      });
  return types;
}

std::string_view metadata_of(const arrow::Field& field, std::string_view key) {
  if (!field.metadata()) return {};
  const int index = field.metadata()->FindKey(key);
  return index < 0 ? std::string_view() : field.metadata()->value(index);
}

/// -1 unless `text` is a whole number.
int number_in(std::string_view text) { return to_number<int>(trim(text)).value_or(-1); }

std::optional<std::string_view> between(std::string_view text, std::string_view open, char close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return std::nullopt;
  return text.substr(open.size(), text.size() - open.size() - 1);
}

std::shared_ptr<arrow::DataType> decimal_of(std::string_view arguments) {
  const std::size_t comma = arguments.find(',');
  if (comma == std::string_view::npos) return nullptr;
  const int precision = number_in(arguments.substr(0, comma));
  const int scale = number_in(arguments.substr(comma + 1));
  if (precision < 1 || precision > arrow::Decimal128Type::kMaxPrecision) return nullptr;
  return scale < 0 || scale > precision ? nullptr : arrow::decimal128(precision, scale);
}

/// Leaves in `trail` the fields from a column down to the one with `id`.
bool trace(const arrow::FieldVector& fields, FieldId id, std::vector<const FieldPointer*>& trail) {
  for (const FieldPointer& field : fields) {
    trail.push_back(&field);
    if (id_of(*field) == id || trace(nested_fields(*field->type()), id, trail)) return true;
    trail.pop_back();
  }
  return false;
}

std::vector<const FieldPointer*> trail_to(const Schema& schema, FieldId id) {
  std::vector<const FieldPointer*> trail;
  if (schema.columns) trace(schema.columns->fields(), id, trail);
  return trail;
}

FieldPointer find_in(const arrow::FieldVector& fields, std::string_view path) {
  for (const FieldPointer& field : fields) {
    if (field->name() == path) return field;
  }
  for (const FieldPointer& field : fields) {
    const std::size_t size = field->name().size();
    if (!path.starts_with(field->name()) || path[size] != '.') continue;
    if (auto found = find_in(nested_fields(*field->type()), path.substr(size + 1))) return found;
  }
  return nullptr;
}

FieldId highest_in(const arrow::FieldVector& fields) {
  FieldId highest = 0;
  for (const FieldPointer& field : fields) {
    highest = std::max({highest, id_of(*field), highest_in(nested_fields(*field->type()))});
  }
  return highest;
}

}  // namespace

FieldId Schema::highest_id() const { return columns ? highest_in(columns->fields()) : 0; }

FieldPointer Schema::find(FieldId field) const {
  const auto trail = trail_to(*this, field);
  return trail.empty() ? nullptr : *trail.back();
}

FieldPointer Schema::find(std::string_view path) const {
  return columns ? find_in(columns->fields(), path) : nullptr;
}

std::string Schema::path_of(FieldId field) const {
  std::vector<std::string> names;
  for (const FieldPointer* step : trail_to(*this, field)) names.push_back((*step)->name());
  return join(names, ".");
}

std::vector<int> Schema::place_of(FieldId field) const {
  std::vector<int> place;
  const arrow::DataType* parent = nullptr;
  for (const FieldPointer* step : trail_to(*this, field)) {
    if (parent && parent->id() != arrow::Type::STRUCT) return {};
    place.push_back(
        static_cast<int>(step - (parent ? parent->fields() : columns->fields()).data()));
    parent = (*step)->type().get();
  }
  return place;
}

FieldId id_of(const arrow::Field& field) { return number_in(metadata_of(field, field_id_key)); }

FieldPointer with_id(const arrow::Field& field, FieldId id) {
  return field.WithMergedMetadata(
      arrow::key_value_metadata({std::string(field_id_key)}, {std::to_string(id)}));
}

const arrow::FieldVector& nested_fields(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
}

std::shared_ptr<arrow::DataType> with_nested_fields(const arrow::DataType& type,
                                                    const arrow::FieldVector& fields) {
  if (type.id() == arrow::Type::STRUCT) return arrow::struct_(fields);
  if (type.id() != arrow::Type::MAP) return arrow::list(fields[0]->WithName("element"));
  return std::make_shared<arrow::MapType>(fields[0]->WithName("key")->WithNullable(false),
                                          fields[1]->WithName("value"));
}

FieldPointer with_new_ids(const FieldPointer& field, FieldId& last_id) {
  FieldPointer numbered = with_id(*field, ++last_id);
  arrow::FieldVector nested = nested_fields(*field->type());
  if (nested.empty()) return numbered;
  for (FieldPointer& child : nested) child = with_new_ids(child, last_id);
  return numbered->WithType(with_nested_fields(*field->type(), nested));
}

bool is_uuid(const arrow::Field& field) {
  return field.type()->id() == arrow::Type::FIXED_SIZE_BINARY && field.type()->byte_width() == 16 &&
         metadata_of(field, extension_key) == uuid_extension;
}

FieldPointer uuid_field(const std::string& name) {
  return arrow::field(
      name, arrow::fixed_size_binary(16),
      arrow::key_value_metadata({std::string(extension_key), "ARROW:extension:metadata"},
                                {std::string(uuid_extension), ""}));
}

std::string type_name(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  std::vector<std::string> parts;
  for (const FieldPointer& child : nested_fields(type)) {
    parts.push_back((type.id() == arrow::Type::STRUCT ? child->name() + ": " : "") +
                    type_name(*child));
  }
  if (arrow::is_nested(type.id())) return fmt("{}<{}>", type.name(), join(parts, ", "));
  if (type.id() == arrow::Type::FIXED_SIZE_BINARY) {
    return is_uuid(field) ? "uuid" : fmt("fixed[{}]", type.byte_width());
  }
  if (type.id() == arrow::Type::DECIMAL128) {
    const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
    return fmt("decimal({}, {})", decimal.precision(), decimal.scale());
  }
  for (const auto& [name, plain] : plain_types()) {
    if (plain->Equals(type)) return std::string(name);
  }
  return type.ToString();
}

std::optional<FieldPointer> field_of_type(const std::string& name, std::string_view type) {
  const std::string spelling = lower_case(trim(type));
  if (spelling == "uuid") return uuid_field(name);
  for (const auto& [known, plain] : plain_types()) {
    if (known == spelling) return arrow::field(name, plain);
  }
  if (const auto size = between(spelling, "fixed[", ']'); size && number_in(*size) > 0) {
    return arrow::field(name, arrow::fixed_size_binary(number_in(*size)));
  }
  if (const auto arguments = between(spelling, "decimal(", ')')) {
    if (const auto decimal = decimal_of(*arguments)) return arrow::field(name, decimal);
  }
  return std::nullopt;
}

}  // namespace streammill::lake
