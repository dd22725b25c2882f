#pragma once

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <memory>

#include "schema/markers.h"

namespace streammill::record {

constexpr const char* decimal_digits_marker = "streammill.decimal";

/// A decimal's field, marked if it had to be one of strings.
inline std::shared_ptr<arrow::Field> decimal_field(const std::shared_ptr<arrow::Field>& field) {
  if (field->type()->id() != arrow::Type::STRING) return field;
  return field->WithMetadata(arrow::key_value_metadata({decimal_digits_marker}, {"true"}));
}

inline bool holds_decimal_digits(const arrow::Field& field) {
  return has_marker(field, decimal_digits_marker);
}

}  // namespace streammill::record
