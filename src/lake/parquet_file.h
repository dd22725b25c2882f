#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "lake/table.h"

namespace streammill::lake {

/// One of a table's Parquet files, seen as some of the table's columns. It calls the store only on
/// the caller's thread. Throws unsupported_table for what is damaged.
class ParquetFile {
 public:
  /// A place in one row group. It must not outlive the file.
  struct Group {
    /// Of the next row, in the file.
    std::int64_t position = 0;
    std::int64_t end = 0;
    std::int64_t rows_a_batch = 0;
    /// For each column. Null for those that the file lacks.
    std::vector<std::shared_ptr<arrow::RecordBatchReader>> readers;
  };

  ParquetFile(const Table& table, const DataFile& file, std::shared_ptr<arrow::Schema> columns,
              Call& call);
  ParquetFile(const ParquetFile&) = delete;
  ParquetFile& operator=(const ParquetFile&) = delete;
  ParquetFile(ParquetFile&&) = delete;
  ParquetFile& operator=(ParquetFile&&) = delete;
  ~ParquetFile();

  [[nodiscard]] int group_count() const;
  /// The row group that has a row. Throws if none has.
  [[nodiscard]] int group_of(std::int64_t position) const;

  /// Fetches the group's part of each column.
  Group open(int group, Call& call);
  /// Null at the group's end. Columns are decoded side by side.
  std::shared_ptr<arrow::RecordBatch> next(Group& group, Call& call);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws unsupported_table unless the file is plain Parquet, of rows or of position deletes.
void require_readable(const Table& table, const DataFile& file);

}  // namespace streammill::lake
