#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "base/memory.h"
#include "sql/duckdb_api.h"

namespace streammill::sql {

/// Gathers a query's rows as Arrow, within a budget.
class ResultBuilder {
 public:
  ResultBuilder(duckdb_result* result, Budget budget);

  /// Gives how many rows it had.
  std::int64_t add(duckdb_data_chunk chunk);

  /// Sums of integers, which DuckDB makes 128 bits wide, are int64 where they fit.
  std::shared_ptr<arrow::Table> finish();

 private:
  Budget budget_;
  std::size_t bytes_ = 0;
  Owned<duckdb_arrow_options, &Api::destroy_arrow_options> options_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int> wide_integers_;
  arrow::RecordBatchVector batches_;
};

}  // namespace streammill::sql
