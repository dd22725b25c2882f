#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>

namespace streammill::sql {

/// Gives the next batch, or null at the end.
using Batches = std::function<std::shared_ptr<arrow::RecordBatch>()>;

/// A table that a query reads as a stream.
struct Input {
  std::shared_ptr<arrow::Schema> schema;
  /// Starts a pass over it. A query makes one for each time that it names the table.
  std::function<Batches()> open;
  /// Told of values that SQL could not take exactly, perhaps many times over.
  std::function<void(const std::string&)> warn;
};

}  // namespace streammill::sql
