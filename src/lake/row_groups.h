#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lake/table.h"

namespace streammill::lake {

/// A top-level column that is not nested, and a value of it in the single-value binary form.
struct ColumnValue {
  std::shared_ptr<arrow::Field> column;
  std::string value;
};

struct RowRange {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// The row groups of a Parquet file whose statistics and Bloom filters allow a row with all these
/// values. It reads the footer, and 32 bytes of each filter.
std::vector<RowRange> groups_that_may_hold(const Table& table, const DataFile& file,
                                           std::span<const ColumnValue> values, Call& call);

}  // namespace streammill::lake
