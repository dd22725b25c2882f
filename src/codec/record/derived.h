#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>

// What deriving a schema from a frame's columns takes in either format.

namespace streammill::record {

/// A column's type, less the ways that Arrow has of storing one.
struct Plain {
  enum class Kind : std::uint8_t {
    null,
    boolean,
    integer,
    real,
    decimal,
    text,
    json,
    uuid,
    bytes,
    date,
    time,
    timestamp,
    duration,
    list,
    map,
    structure,
  };

  Kind kind = Kind::null;
  std::shared_ptr<arrow::DataType> type;
  /// A struct's fields, a list's item, or a map's key and value.
  arrow::FieldVector parts;
};

/// Throws invalid_argument for a type that the formats lack.
Plain plain_type(const arrow::Field& field);

/// Throws invalid_argument unless `format` can have a field of this name.
void check_field_name(const std::string& name, std::string_view format);

/// Makes each part between the dots a valid name.
std::string valid_full_name(std::string_view name);

/// `order_item` as `OrderItem`, with a number after it if that is `taken`, which it then is.
std::string type_name_for(std::string_view field, std::set<std::string>& taken);

}  // namespace streammill::record
