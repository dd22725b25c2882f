// How schemas are read. connect_values.cpp has how values become columns.

#include "land/debezium/connect_type.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <optional>

#include "avro/schema.h"
#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "codec/json/encoder.h"
#include "codec/record/exact.h"

namespace streammill::land::debezium {
namespace {

using Meaning = ConnectType::Meaning;

constexpr std::size_t max_depth = 30;
constexpr int max_precision = arrow::Decimal128Type::kMaxPrecision;
constexpr std::string_view decimal_name = "org.apache.kafka.connect.data.Decimal";
constexpr std::string_view precision_parameter = "connect.decimal.precision";

constexpr std::int64_t micros = 1000;
constexpr std::int64_t millis = 1000 * micros;
constexpr auto days = static_cast<std::int64_t>(record::nanoseconds_a_day);

struct Named {
  std::string_view name;
  Meaning meaning = Meaning::any;
  std::int64_t unit = 1;
  bool zoned = false;
};

/// Any other, such as ZonedTime, Interval, MicroDuration or Year, is of its plain type.
constexpr auto semantic_types = std::to_array<Named>({
    {"io.debezium.data.VariableScaleDecimal", Meaning::variable_decimal},
    {"io.debezium.time.Date", Meaning::date, days},
    {"io.debezium.time.IsoDate", Meaning::date, days},
    {"io.debezium.time.Time", Meaning::time, millis},
    {"io.debezium.time.MicroTime", Meaning::time, micros},
    {"io.debezium.time.NanoTime", Meaning::time},
    {"io.debezium.time.IsoTime", Meaning::time},
    {"io.debezium.time.Timestamp", Meaning::timestamp, millis},
    {"io.debezium.time.MicroTimestamp", Meaning::timestamp, micros},
    {"io.debezium.time.NanoTimestamp", Meaning::timestamp},
    {"io.debezium.time.IsoTimestamp", Meaning::timestamp},
    {"io.debezium.time.ZonedTimestamp", Meaning::timestamp, millis, true},
    {"org.apache.kafka.connect.data.Date", Meaning::date, days},
    {"org.apache.kafka.connect.data.Time", Meaning::time, millis},
    {"org.apache.kafka.connect.data.Timestamp", Meaning::timestamp, millis},
});

/// By Connect's names and Avro's.
constexpr auto plain_types = std::to_array<Named>({
    {"boolean", Meaning::boolean},
    {"int8", Meaning::int32},
    {"int16", Meaning::int32},
    {"int32", Meaning::int32},
    {"int", Meaning::int32},
    {"int64", Meaning::int64},
    {"long", Meaning::int64},
    {"float", Meaning::float32},
    {"float32", Meaning::float32},
    {"double", Meaning::float64},
    {"float64", Meaning::float64},
    {"string", Meaning::text},
    {"enum", Meaning::text},
    {"bytes", Meaning::bytes},
    {"fixed", Meaning::bytes},
});

ConnectType scalar(Meaning meaning, std::int64_t unit = 1, bool zoned = false) {
  ConnectType type{.meaning = meaning, .unit = unit, .zoned = zoned};
  if (meaning == Meaning::time || meaning == Meaning::timestamp) {
    type.parts.push_back({.meaning = meaning, .unit = unit, .zoned = zoned, .is_fine = true});
  }
  return type;
}

std::optional<ConnectType> find_in(std::span<const Named> types, std::string_view name) {
  const auto found = std::ranges::find(types, name, &Named::name);
  if (found == types.end()) return std::nullopt;
  return scalar(found->meaning, found->unit, found->zoned);
}

/// Connect writes them as strings.
std::optional<int> number_parameter(const Value& parameters, std::string_view name) {
  Value value = member(parameters, name);
  if (is_null(value)) return std::nullopt;
  value.kind = value.kind == Value::Kind::text ? Value::Kind::decimal : value.kind;
  constexpr int most = record::Decimal::max_digits;
  int number = 0;
  record::within(name, [&] { number = static_cast<int>(record::as_integer(value, -most, most)); });
  return number;
}

ConnectType decimal(std::optional<int> precision, int scale) {
  // Iceberg has neither a negative scale nor one past the precision, as PostgreSQL has.
  const int digits = precision ? *precision - std::min(scale, 0) : max_precision;
  return {.meaning = Meaning::decimal, .precision = std::max({digits, scale, 1}), .scale = scale};
}

std::optional<ConnectType> semantic_type(std::string_view name, const Value& parameters) {
  if (name != decimal_name) return find_in(semantic_types, name);
  const auto scale = number_parameter(parameters, "scale");
  if (!scale) throw record::Misfit("is a decimal without a scale.");
  return decimal(number_parameter(parameters, precision_parameter), *scale);
}

/// Parquet has no structure without members.
ConnectType unless_empty(ConnectType type) {
  if (type.parts.empty()) return {};
  return type;
}

ConnectType read_json(const Value& schema, std::size_t depth) {
  if (depth > max_depth) return {};
  if (auto type = semantic_type(text_in(member(schema, "name")), member(schema, "parameters"))) {
    return *type;
  }
  const std::string_view kind = text_in(member(schema, "type"));
  if (auto type = find_in(plain_types, kind)) return *type;
  const auto part = [&](std::string_view name) {
    return read_json(member(schema, name), depth + 1);
  };
  if (kind == "array") return {.meaning = Meaning::list, .parts = {part("items")}};
  if (kind == "map") return {.meaning = Meaning::map, .parts = {part("keys"), part("values")}};
  const Value fields = member(schema, "fields");
  if (kind != "struct" || fields.kind != Value::Kind::list) {
    throw record::Misfit(fmt("has the type {}, which Kafka Connect does not.", in_quotes(kind)));
  }
  ConnectType type{.meaning = Meaning::structure};
  for (std::int64_t i = 0; i < fields.size; ++i) {
    const std::string_view name = text_in(member(fields.item(i), "field"));
    record::within(name, [&] { type.parts.push_back(read_json(fields.item(i), depth + 1)); });
    type.parts.back().name = name;
  }
  return unless_empty(std::move(type));
}

Value attribute(const avro::Type& schema, std::string_view name) {
  const auto found = schema.attributes.find(name);
  return found == schema.attributes.end() ? Value() : record::parse_json(found->second);
}

std::optional<ConnectType> logical_type(const avro::Type& schema) {
  const auto unit = [&] {
    return static_cast<std::int64_t>(record::power_of_ten(9 - schema.scale));
  };
  switch (schema.logical) {
    case avro::Logical::none:
      return std::nullopt;
    case avro::Logical::decimal:
      return decimal(schema.precision, schema.scale);
    case avro::Logical::date:
      return scalar(Meaning::date, days);
    case avro::Logical::time:
      return scalar(Meaning::time, unit());
    case avro::Logical::timestamp:
    case avro::Logical::local_timestamp:
      return scalar(Meaning::timestamp, unit(), schema.logical == avro::Logical::timestamp);
    case avro::Logical::duration:
      return ConnectType();
    default:
      return scalar(Meaning::text);
  }
}

/// Avro's maps have only strings for keys, so converters write others as arrays of these.
bool is_map_entry(const avro::Type& schema) {
  const Value internal = attribute(schema, "connect.internal.type");
  return schema.fields.size() == 2 && schema.fields[0].name == "key" &&
         schema.fields[1].name == "value" &&
         (schema.name.ends_with(".MapEntry") || text_in(internal) == "MapEntry");
}

/// `outer` are the types that it lies within.
ConnectType read_avro(const avro::Type& schema, std::vector<const avro::Type*> outer) {
  if (outer.size() > max_depth || std::ranges::find(outer, &schema) != outer.end()) return {};
  if (schema.kind == avro::Kind::choice) {
    const std::vector<const avro::Type*> branches = avro::branches_with_values(schema);
    return branches.size() == 1 ? read_avro(*branches.front(), outer) : ConnectType();
  }
  const Value given = attribute(schema, "connect.name");
  const std::string_view name = is_null(given) ? schema.name : text_in(given);
  const Value parameters = attribute(schema, "connect.parameters");
  if (name != decimal_name || !is_null(parameters)) {
    if (auto type = semantic_type(name, parameters)) return *type;
  }
  if (auto type = logical_type(schema)) return *type;
  if (auto type = find_in(plain_types, avro::name_of(schema.kind))) return *type;
  outer.push_back(&schema);
  if (schema.items != nullptr) {
    ConnectType item = read_avro(*schema.items, outer);
    if (schema.kind == avro::Kind::map) {
      return {.meaning = Meaning::map, .parts = {scalar(Meaning::text), item}};
    }
    if (is_map_entry(*schema.items) && item.meaning == Meaning::structure) {
      return {.meaning = Meaning::map, .parts = item.parts};
    }
    return {.meaning = Meaning::list, .parts = {item}};
  }
  ConnectType type{.meaning = Meaning::structure};
  for (const avro::Field& field : schema.fields) {
    record::within(field.name, [&] { type.parts.push_back(read_avro(*field.type, outer)); });
    type.parts.back().name = field.name;
  }
  return unless_empty(std::move(type));
}

DataType arrow_type(const ConnectType& type) {
  const auto unit = type.is_fine ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  switch (type.meaning) {
    case Meaning::boolean:
      return arrow::boolean();
    case Meaning::int32:
      return arrow::int32();
    case Meaning::int64:
      return arrow::int64();
    case Meaning::float32:
      return arrow::float32();
    case Meaning::float64:
      return arrow::float64();
    case Meaning::bytes:
      return arrow::binary();
    case Meaning::decimal:
      if (type.precision > max_precision) return arrow::utf8();
      return arrow::decimal128(type.precision, std::max(type.scale, 0));
    case Meaning::date:
      return arrow::date32();
    case Meaning::time:
      return arrow::time64(unit);
    case Meaning::timestamp:
      return arrow::timestamp(unit, type.zoned ? "UTC" : "");
    case Meaning::list:
      return arrow::list(type.parts.front().field("item"));
    case Meaning::map:
      return arrow::map(arrow_type(type.parts.front()), type.parts.back().field("value"));
    case Meaning::structure: {
      arrow::FieldVector fields;
      for (const ConnectType& part : type.parts) fields.push_back(part.field(part.name));
      return arrow::struct_(fields);
    }
    default:
      return arrow::utf8();
  }
}

}  // namespace

ConnectType ConnectType::from_json(const Value& schema) { return read_json(schema, 0); }

ConnectType ConnectType::from_avro(const avro::Type& schema) { return read_avro(schema, {}); }

const ConnectType& ConnectType::json_text() {
  static const ConnectType type;
  return type;
}

const ConnectType& ConnectType::instant() {
  static const ConnectType type = scalar(Meaning::timestamp, millis, true);
  return type;
}

const ConnectType* ConnectType::member(std::string_view wanted, std::size_t guess) const {
  if (meaning != Meaning::structure) return nullptr;
  if (guess < parts.size() && parts[guess].name == wanted) return &parts[guess];
  const auto found = std::ranges::find(parts, wanted, &ConnectType::name);
  return found == parts.end() ? nullptr : &*found;
}

std::shared_ptr<arrow::Field> ConnectType::field(const std::string& column) const {
  if (meaning == Meaning::any) return json_text_field(column, arrow::utf8());
  return arrow::field(column, arrow_type(*this));
}

}  // namespace streammill::land::debezium
