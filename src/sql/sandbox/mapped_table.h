#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "sql/input.h"
#include "sql/sandbox/channel.h"

namespace streammill::sql {

/// A child's view of a table's segments. Each is mapped once, for as long as queries list it.
class MappedTable {
 public:
  explicit MappedTable(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {}

  /// Takes the segments that a `table` frame lists, in place of the last query's.
  void update(const Frame& table);

  /// A pass over those columns, as the table's schema has them. It ends before the next update.
  [[nodiscard]] Batches open(const std::vector<int>& columns) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  /// By file and offset.
  std::map<std::pair<std::uint64_t, std::int64_t>, std::shared_ptr<arrow::RecordBatch>> mapped_;
  arrow::RecordBatchVector segments_;
};

}  // namespace streammill::sql
