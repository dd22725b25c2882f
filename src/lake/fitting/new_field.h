#pragma once

#include <string>
#include <vector>

#include "lake/fitting/cell.h"
#include "lake/fitting/members.h"
#include "schema/shape.h"

namespace streammill::lake::fitting {

/// All that some rows show of a field that the table lacks.
struct NewField {
  std::string name;
  std::vector<Column> columns;
  /// Of its values within JSON text.
  Shape shape;

  void meet(const Cell& json);

  /// Optional, and of Iceberg's types, but without ids or distinct names. Null if it has shown no
  /// type.
  [[nodiscard]] FieldPointer field() const;
};

/// Gives fields from NewField distinct names at every depth, and ids.
arrow::FieldVector admit(arrow::FieldVector added, const std::string& prefix, Paths& paths,
                         FieldId& last_id);

}  // namespace streammill::lake::fitting
