#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "schema/shape.h"

namespace streammill {

/// Whether a declared shape takes any number, and keeps its digits.
[[nodiscard]] inline bool is_decimal(const Shape& shape) {
  return shape.kind == Kind::floating && shape.integers.beyond_double;
}

/// How the values of a declared shape are kept until they get their type: decimals as strings.
Shape as_stored(Shape shape);

/// Payload columns whose types the user has given.
struct DeclaredSchema {
  /// Leaves out the metadata columns, so that an earlier frame's schema can be given.
  static std::shared_ptr<const DeclaredSchema> from_arrow(const arrow::Schema& schema);

  arrow::FieldVector fields;
  /// The JSON that each field takes: a timestamp is a string, a decimal a number.
  Shape shape{.kind = Kind::object};
  bool has_decimals = false;
  /// Not empty if some type is one that JSON cannot fill: the error that says which.
  std::string beyond_json;
};

}  // namespace streammill
