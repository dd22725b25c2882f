#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace streammill::sql {

/// Gives the next batch, or null at the end.
using Batches = std::function<std::shared_ptr<arrow::RecordBatch>()>;

/// A table that a query reads as a stream.
struct Input {
  std::shared_ptr<arrow::Schema> schema;
  /// Starts a pass over it. A query makes one for each time that it names the table.
  std::function<Batches()> open;
  /// In place of `open`: a pass whose batches have just these columns, in this order.
  std::function<Batches(const std::vector<int>&)> open_columns;
  /// Told of values that SQL could not take exactly, perhaps many times over.
  std::function<void(const std::string&)> warn;
};

}  // namespace streammill::sql
