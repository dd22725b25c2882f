#include "sql/result.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "schema/names.h"

namespace streammill::sql {
namespace {

[[noreturn]] void refuse_column(const arrow::Field& field, std::string_view holds) {
  throw Error(ErrorCode::invalid_query,
              fmt("the result's column {} holds {}, which frames cannot. Cast it to VARCHAR.",
                  in_quotes(field.name()), holds));
}

std::shared_ptr<arrow::ChunkedArray> to_durations(const arrow::Field& field,
                                                  const arrow::ChunkedArray& intervals) {
  constexpr std::int64_t microseconds_a_day = 86'400'000'000;
  arrow::DurationBuilder durations(arrow::duration(arrow::TimeUnit::MICRO),
                                   arrow::default_memory_pool());
  for (const auto& chunk : intervals.chunks()) {
    for (const auto span : static_cast<const arrow::MonthDayNanoIntervalArray&>(*chunk)) {
      if (span && span->months != 0) refuse_column(field, "an interval of months");
      check(span ? durations.Append(span->days * microseconds_a_day + span->nanoseconds / 1000)
                 : durations.AppendNull());
    }
  }
  return std::make_shared<arrow::ChunkedArray>(unwrap(durations.Finish()));
}

}  // namespace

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

std::int64_t ResultBuilder::add(duckdb_data_chunk chunk) {
  ArrowArray array{};
  check_conversion(duck().data_chunk_to_arrow(options_.get(), chunk, &array));
  const auto& batch = batches_.emplace_back(unwrap(arrow::ImportRecordBatch(&array, schema_)));
  bytes_ += static_cast<std::size_t>(arrow::util::TotalBufferSize(*batch));
  budget_->require(bytes_);
  return batch->num_rows();
}

std::shared_ptr<arrow::Table> ResultBuilder::finish() {
  auto table = unwrap(arrow::Table::FromRecordBatches(schema_, batches_));
  for (const int i : wide_integers_) {
    const auto narrow = arrow::compute::Cast(table->column(i), arrow::int64());
    if (!narrow.ok()) continue;
    table = unwrap(
        table->SetColumn(i, table->field(i)->WithType(arrow::int64()), narrow->chunked_array()));
  }
  for (int i = 0; i < table->num_columns(); ++i) {
    const std::shared_ptr<arrow::Field> field = table->field(i);
    if (arrow::is_union(field->type()->id())) refuse_column(*field, "a union");
    if (field->type()->id() != arrow::Type::INTERVAL_MONTH_DAY_NANO) continue;
    const auto durations = to_durations(*field, *table->column(i));
    table = unwrap(table->SetColumn(i, field->WithType(durations->type()), durations));
  }
  return table;
}

}  // namespace streammill::sql
