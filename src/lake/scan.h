#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lake/table.h"

namespace streammill::lake {

/// Keeps its manifest's entries alive.
using LiveFile = std::shared_ptr<const Entry>;

/// The data and delete files of a snapshot, which may be null.
std::vector<LiveFile> live_files(Table& table, const Snapshot* snapshot, Call& call);

/// With its values as wide as their columns are now, as it is the same one after a promotion.
Partition promoted(Partition partition, const Metadata& table);

struct FileTask {
  LiveFile data;
  /// The files of position deletes that may apply to it.
  std::vector<LiveFile> deletes;
};

/// False only if no row of the file can matter.
using FileFilter = std::function<bool(const DataFile&)>;

/// Oldest first. `snapshot` and `filter` may be null. Throws unsupported_table for equality
/// deletes, for files that are not Parquet, and for encrypted ones.
std::vector<FileTask> plan_scan(Table& table, const Snapshot* snapshot, const FileFilter& filter,
                                Call& call);

/// Ascending, and without repeats.
std::vector<std::int64_t> deleted_positions(Table& table, const FileTask& task, Call& call);

/// Reads one data file as `columns`, which are top-level fields of one of the table's schemas.
/// Fields are matched by id at every depth, promoted, and null where the file lacks them. It
/// fetches only the columns and row groups that it needs, and calls the store only on the caller's
/// thread. `table` must outlive it.
class FileReader {
 public:
  struct Rows {
    /// Null at the end.
    std::shared_ptr<arrow::RecordBatch> batch;
    /// Where each row is in the file.
    std::vector<std::int64_t> positions;
  };

  FileReader(Table& table, const FileTask& task, std::shared_ptr<arrow::Schema> columns,
             Call& call);
  FileReader(const FileReader&) = delete;
  FileReader& operator=(const FileReader&) = delete;
  FileReader(FileReader&&) noexcept;
  FileReader& operator=(FileReader&&) noexcept;
  ~FileReader();

  /// The next rows that are not deleted: at most a row group's.
  Rows next(Call& call);

  /// The rows at these ascending positions, deleted or not. Leaves next() where it was.
  std::shared_ptr<arrow::Table> take(std::span<const std::int64_t> positions, Call& call);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace streammill::lake
