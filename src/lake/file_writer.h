#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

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

/// write.target-file-size-bytes, or 64 MiB. A file is built in memory, so it is 256 MiB at most.
std::int64_t target_file_bytes(const Metadata& table);

/// Files of about the target size for each partition of the default spec. It leaves none behind if
/// it throws.
std::vector<DataFile> write_rows(const Table& table, const Schema& schema, const arrow::Table& rows,
                                 Call& call);

/// One file of position deletes, for data files that are all in `partition`.
DataFile write_deletes(const Table& table, const Deletes& deletes, const Partition& partition,
                       Call& call);

}  // namespace streammill::lake
