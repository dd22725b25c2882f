#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "sql/duckdb_api.h"

namespace streammill::sql {

/// Puts numbers, times or text straight into a vector, which costs far less than DuckDB's own
/// conversion. False for other types. Long text is not copied, so `values` must outlive its use.
bool fill_plain(duckdb_vector vector, const arrow::ArrayData& values, std::int64_t first,
                std::int64_t count);

}  // namespace streammill::sql
