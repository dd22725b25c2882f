#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>

#include "schema/extent.h"
#include "schema/names.h"

namespace streammill {

using FieldPointer = std::shared_ptr<arrow::Field>;

/// A field as one schema has it.
struct FieldVersion {
  FieldPointer field;
  const Extent* extent = nullptr;
};

/// The field that holds the values of every version exactly: structs join by name, numbers and
/// times widen, and what shares no type is JSON text. It has the first one's name. Their order
/// decides only the order of a struct's fields.
FieldPointer join_fields(std::span<const FieldVersion> versions);

/// With plain text for JSON text, as settle() has it, and for the types that SQL lacks.
FieldPointer for_sql(const FieldPointer& field);

/// The same layout, under names that are distinct at every depth.
std::shared_ptr<arrow::DataType> with_distinct_names(const std::shared_ptr<arrow::DataType>& type,
                                                     NameRules rules);

/// A struct, list or map like `type`, of other children.
std::shared_ptr<arrow::DataType> with_children(const arrow::DataType& type,
                                               const arrow::FieldVector& children);

[[nodiscard]] bool has_json_marker(const arrow::Field& field);

}  // namespace streammill
