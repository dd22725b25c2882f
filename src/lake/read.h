#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lake/versions.h"

namespace streammill::lake {

struct TableRead {
  /// Top-level ones, in the order wanted.
  std::optional<std::vector<std::string>> columns;
  /// A condition in DuckDB's SQL.
  std::optional<std::string> filter;
  VersionChoice version;
  std::optional<std::int64_t> limit;
  std::optional<std::size_t> max_memory_bytes;
};

/// The rows, oldest file first. It does not refresh the table.
std::shared_ptr<arrow::Table> read_table(Table& table, const TableRead& options, Call& call);

/// Runs one SELECT over tables, each at its current version. Their rows stream through it.
std::shared_ptr<arrow::Table> query_tables(const Lake& lake, const std::string& statement,
                                           std::optional<std::size_t> max_memory_bytes, Call& call);

/// As users get a table's columns: without ids, and with only the marks of JSON text and UUIDs.
std::shared_ptr<arrow::Schema> without_ids(const arrow::Schema& columns);
std::shared_ptr<arrow::RecordBatch> without_ids(const arrow::RecordBatch& rows);

}  // namespace streammill::lake
