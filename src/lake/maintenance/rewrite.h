#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "lake/commit.h"
#include "lake/file_writer.h"
#include "lake/maintenance/pace.h"
#include "lake/scan.h"

namespace streammill::lake {

/// Data files of one partition, whose live rows become one file unless they are too many.
using Run = std::vector<FileTask>;

/// The rows of a keyed table's file, at most. Each commit deletes from most of its files, so a
/// rewrite that took two steps would always be abandoned.
constexpr std::int64_t keyed_file_rows = 100'000;

[[nodiscard]] bool is_keyed(const Metadata& table);

/// Copies rows to new files in their order, a row group at a time. Files that were not handed over
/// go with it. After an Error it cannot go on.
class Rewrite {
 public:
  using Batch = std::shared_ptr<arrow::RecordBatch>;
  /// From the table's current columns to those that are written. It may leave rows out.
  using Change = std::function<Batch(const Batch&)>;

  /// `change` may be null.
  Rewrite(Table table, std::vector<Run> runs, Schema written, Change change);
  Rewrite(const Rewrite&) = delete;
  Rewrite& operator=(const Rewrite&) = delete;
  Rewrite(Rewrite&&) = delete;
  Rewrite& operator=(Rewrite&&) = delete;
  ~Rewrite();

  /// Returns whether it is done.
  bool advance(Effort& effort, Call& call);

  /// Once it is done: the new files in place of the old.
  Commit hand_over();

  /// The table as it was at the start.
  [[nodiscard]] const Metadata& base() const { return table_.metadata(); }
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }

 private:
  /// Of the last batch, while the next is read. Only it may touch the writer.
  using Encoding = std::future<void>;

  void write(const Batch& rows, Encoding& encoding, Call& call);
  void finish(Encoding& encoding, Call& call);
  [[nodiscard]] std::int64_t most_rows() const;
  void open_file();
  void close_file(Call& call);

  Table table_;
  std::vector<Run> runs_;
  Schema written_;
  Change change_;

  std::size_t run_ = 0;
  std::size_t input_ = 0;
  std::optional<FileReader> reader_;
  std::optional<FileWriter> writer_;
  std::int64_t most_bytes_ = 0;
  Commit result_;
};

}  // namespace streammill::lake
