#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "land/keyed/live_rows.h"

namespace streammill::land {

/// The rows of a batch at these places.
std::shared_ptr<arrow::RecordBatch> take_rows(const std::shared_ptr<arrow::RecordBatch>& rows,
                                              std::span<const std::int64_t> ascending);

/// The files of one write. Those that are not taken are removed with it.
class NewFiles {
 public:
  /// Maintenance can rewrite a file of this many in one step.
  static constexpr std::int64_t max_rows = 150'000;

  /// Both must outlive it.
  NewFiles(const lake::Table& table, const lake::Schema& schema)
      : table_(&table), schema_(&schema) {}
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  NewFiles(NewFiles&&) = delete;
  NewFiles& operator=(NewFiles&&) = delete;
  ~NewFiles();

  /// Returns where the rows went. `keys` has one for each.
  std::vector<KeyChanges::File> add_rows(const arrow::RecordBatchVector& batches,
                                         std::span<const KeyHash> keys, Call& call);
  /// One file for each partition that the rows at these ascending places are in.
  void add_deletes(const LiveRows& live, std::span<const RowPlace> places, Call& call);

  std::vector<lake::DataFile> take();

 private:
  void add_partition(const arrow::Table& rows, std::span<const KeyHash> keys,
                     std::vector<KeyChanges::File>& added, Call& call);

  const lake::Table* table_;
  const lake::Schema* schema_;
  std::vector<lake::DataFile> files_;
};

}  // namespace streammill::land
