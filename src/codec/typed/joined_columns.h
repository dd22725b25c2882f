#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "codec/chunk.h"
#include "schema/join.h"

namespace streammill {

/// A column of the result, and the way to it from a chunk.
struct OutputColumn {
  FieldPointer field;
  /// Gives null where the chunk has nothing for the column.
  std::function<ArrayData(Chunk&)> source;
};

/// The payload's columns where there are schemas: those of each, and of any plain JSON among
/// them, joined by name or brought to the declared types.
struct JoinedColumns {
  JoinedColumns(const Findings& findings, const DecodeOptions& options);

  std::vector<OutputColumn> columns;
  /// For each column, its field as it would be outside SQL.
  arrow::FieldVector joined;
  /// For each schema, the defaults that its rows get from later versions, as text.
  std::map<const PayloadSchema*, std::string> defaults;
};

}  // namespace streammill
