#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "lake/table.h"

namespace streammill::lake {

/// One Parquet file, built in memory, with its columns encoded side by side. It obeys the table's
/// write.parquet.compression-codec, row-group-limit and bloom-filter-enabled.column.* properties.
class FileWriter {
 public:
  FileWriter(const Table& table, const Schema& schema, Partition partition);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  FileWriter(FileWriter&&) noexcept;
  FileWriter& operator=(FileWriter&&) noexcept;
  ~FileWriter();

  /// `rows` have exactly the schema's columns, and keep their order in the file.
  void append(const arrow::Table& rows, Call& call);

  [[nodiscard]] std::int64_t rows() const;
  /// About the file's size so far.
  [[nodiscard]] std::int64_t bytes() const;

  /// Stores the file, unsynced. Once, after at least one row.
  DataFile finish(Call& call);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// As Arrow holds them, of a table that has rows.
std::int64_t bytes_a_row(const arrow::Table& rows);

/// Parquet takes the nesting from the rows' own types, so any difference would spoil the file.
void require_columns(const arrow::Table& rows, const arrow::Schema& schema);

}  // namespace streammill::lake
