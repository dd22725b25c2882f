#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codec/record/column.h"
#include "land/json_values.h"

namespace streammill::avro {
struct Type;
}

namespace streammill::land::debezium {

/// What a Kafka Connect schema says of some values, whether it came as JSON or as Avro.
struct ConnectType {
  enum class Meaning : std::uint8_t {
    /// Kept as JSON text.
    any,
    boolean,
    int32,
    int64,
    float32,
    float64,
    text,
    bytes,
    decimal,
    /// Each value has a scale of its own.
    variable_decimal,
    date,
    time,
    timestamp,
    structure,
    list,
    map,
  };

  /// Throws record::Misfit unless `schema` is one.
  static ConnectType from_json(const Value& schema);
  static ConnectType from_avro(const avro::Type& schema);

  static const ConnectType& json_text();
  /// A timestamp in UTC, whose numbers are milliseconds.
  static const ConnectType& instant();

  /// A structure's. `guess` is its likely place. Null if it has none of that name.
  [[nodiscard]] const ConnectType* member(std::string_view wanted, std::size_t guess = 0) const;

  [[nodiscard]] std::shared_ptr<arrow::Field> field(const std::string& column) const;

  Meaning meaning = Meaning::any;
  /// As a member of a structure.
  std::string name;
  /// A decimal's.
  int precision = 0;
  int scale = 0;
  /// Of a date, a time or a timestamp: how many nanoseconds its numbers count.
  std::int64_t unit = 1;
  bool zoned = false;
  /// Its column counts nanoseconds, not microseconds.
  bool is_fine = false;
  /// A structure's members, a list's item, or a map's key and value. A time or a timestamp has
  /// its fine self.
  std::vector<ConnectType> parts;
};

/// A value, and its type if it came with a schema.
struct Datum {
  [[nodiscard]] Datum member(std::string_view name) const {
    return {.value = land::member(value, name),
            .type = type != nullptr ? type->member(name) : nullptr};
  }

  Value value;
  const ConnectType* type = nullptr;
};

/// `type`, or its fine self for a time that Iceberg cannot hold, which the table then rescues.
/// Throws record::Misfit.
const ConnectType* holder_of(const ConnectType& type, const Value& value);

/// `column` is of the type's field. Throws record::Misfit.
void put(const ConnectType& type, const Value& value, record::Column& column, std::size_t index);

}  // namespace streammill::land::debezium
