#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <vector>

#include "lake/manifest.h"

namespace parquet {
class FileMetaData;
}

namespace streammill::lake {

/// Gathers what a manifest says about the columns of one Parquet file.
class StatsCollector {
 public:
  StatsCollector(const Metadata& table, const Schema& schema);

  /// Counts the NaNs, which a footer does not.
  void add(const arrow::Table& rows);

  [[nodiscard]] std::map<FieldId, ColumnStats> finish(const parquet::FileMetaData& footer) const;

 private:
  struct Column {
    /// Among the file's leaves.
    int index = 0;
    std::shared_ptr<arrow::Field> field;
    /// Empty inside a list or a map.
    std::vector<int> place;
    /// The most characters or bytes of a bound. 0 for no bounds.
    int bound_size = 0;
    std::int64_t nans = 0;
  };

  std::vector<Column> columns_;
};

}  // namespace streammill::lake
