#include "sql/result.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <utility>

#include "base/arrow_status.h"
#include "schema/names.h"

namespace streammill::sql {

ResultBuilder::ResultBuilder(duckdb_result* result, Budget budget)
    : budget_(std::move(budget)), options_(duck().result_get_arrow_options(result)) {
  std::vector<LogicalType> owned_types;
  std::vector<duckdb_logical_type> types;
  std::vector<std::string> names;
  for (idx_t i = 0; i < duck().column_count(result); ++i) {
    types.push_back(owned_types.emplace_back(duck().column_logical_type(result, i)).get());
    names.emplace_back(duck().column_name(result, i));
    if (duck().get_type_id(types.back()) == DUCKDB_TYPE_HUGEINT) {
      wide_integers_.push_back(static_cast<int>(i));
    }
  }
  names = distinct_names(std::move(names), {});
  std::vector<const char*> spellings;
  spellings.reserve(names.size());
  for (const std::string& name : names) spellings.push_back(name.c_str());
  ArrowSchema schema{};
  check_conversion(duck().to_arrow_schema(options_.get(), types.data(), spellings.data(),
                                          names.size(), &schema));
  schema_ = unwrap(arrow::ImportSchema(&schema));
}

void ResultBuilder::add(duckdb_data_chunk chunk) {
  ArrowArray array{};
  check_conversion(duck().data_chunk_to_arrow(options_.get(), chunk, &array));
  const auto& batch = batches_.emplace_back(unwrap(arrow::ImportRecordBatch(&array, schema_)));
  bytes_ += static_cast<std::size_t>(arrow::util::TotalBufferSize(*batch));
  budget_->require(bytes_);
}

std::shared_ptr<arrow::Table> ResultBuilder::finish() {
  auto table = unwrap(arrow::Table::FromRecordBatches(schema_, batches_));
  for (const int i : wide_integers_) {
    const auto narrow = arrow::compute::Cast(table->column(i), arrow::int64());
    if (!narrow.ok()) continue;
    table = unwrap(
        table->SetColumn(i, table->field(i)->WithType(arrow::int64()), narrow->chunked_array()));
  }
  return table;
}

}  // namespace streammill::sql
