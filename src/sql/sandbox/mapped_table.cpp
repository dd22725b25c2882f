#include "sql/sandbox/mapped_table.h"

#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"

namespace streammill::sql {
namespace {

std::shared_ptr<arrow::Array> column_of(const arrow::RecordBatch& rows, const arrow::Field& field) {
  auto values = rows.GetColumnByName(field.name());
  if (!values) return unwrap(arrow::MakeArrayOfNull(field.type(), rows.num_rows()));
  if (values->type()->Equals(field.type())) return values;
  return unwrap(arrow::compute::Cast(*values, field.type(), arrow::compute::CastOptions::Unsafe()));
}

}  // namespace

void MappedTable::update(const Frame& table) {
  auto former = std::exchange(mapped_, {});
  segments_.clear();
  for (const nlohmann::json& segment : table.head.at("segments")) {
    const std::pair<std::uint64_t, std::int64_t> key(table.head.at("file"), segment.at(0));
    auto rows = former[key];
    if (!rows) rows = batch_from(map_segment(table.file.number(), key.second, segment.at(1)));
    mapped_[key] = segments_.emplace_back(std::move(rows));
  }
}

Batches MappedTable::open(const std::vector<int>& columns) const {
  arrow::FieldVector fields;
  for (const int column : columns) fields.push_back(schema_->field(column));
  return [this, schema = arrow::schema(fields),
          next = std::size_t{0}]() mutable -> std::shared_ptr<arrow::RecordBatch> {
    if (next == segments_.size()) return nullptr;
    const arrow::RecordBatch& rows = *segments_[next++];
    arrow::ArrayVector arrays;
    for (const auto& field : schema->fields()) arrays.push_back(column_of(rows, *field));
    return arrow::RecordBatch::Make(schema, rows.num_rows(), std::move(arrays));
  };
}

}  // namespace streammill::sql
