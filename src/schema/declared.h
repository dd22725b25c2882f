#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "schema/shape.h"

namespace streammill {

/// Payload columns whose types the user has given.
struct DeclaredSchema {
  /// Leaves out the metadata columns, so that an earlier frame's schema can be given. Throws
  /// invalid_argument for a type that JSON cannot fill.
  static std::shared_ptr<const DeclaredSchema> from_arrow(const arrow::Schema& schema);

  arrow::FieldVector fields;
  /// The JSON that each field takes: a timestamp is a string, a decimal a number.
  Shape shape{.kind = Kind::object};
};

}  // namespace streammill
