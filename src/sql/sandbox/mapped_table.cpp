#include "sql/sandbox/mapped_table.h"

#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"

namespace streammill::sql {
namespace {

using Values = std::shared_ptr<arrow::ArrayData>;
using Type = std::shared_ptr<arrow::DataType>;

Values nulls(const Type& type, std::int64_t count) {
  return unwrap(arrow::MakeArrayOfNull(type, count))->data();
}

/// Older values under a type that has since grown, at any depth.
Values widened(const Values& values, const Type& type) {
  if (values->type->Equals(type)) return values;
  if (values->GetNullCount() == values->length) return nulls(type, values->length);
  if (values->type->id() != type->id() || !arrow::is_nested(type->id())) {
    return unwrap(arrow::compute::Cast(values, type, arrow::compute::CastOptions::Unsafe()))
        .array();
  }
  const auto* members = dynamic_cast<const arrow::StructType*>(values->type.get());
  Values result = values->Copy();
  result->type = type;
  result->child_data.clear();
  for (const auto& field : type->fields()) {
    const int child = members == nullptr ? 0 : members->GetFieldIndex(field->name());
    result->child_data.push_back(child < 0 ? nulls(field->type(), values->offset + values->length)
                                           : widened(values->child_data[child], field->type()));
  }
  return result;
}

Values column_of(const arrow::RecordBatch& rows, const arrow::Field& field) {
  const int column = rows.schema()->GetFieldIndex(field.name());
  return column < 0 ? nulls(field.type(), rows.num_rows())
                    : widened(rows.column_data(column), field.type());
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
    std::vector<Values> arrays;
    for (const auto& field : schema->fields()) arrays.push_back(column_of(rows, *field));
    return arrow::RecordBatch::Make(schema, rows.num_rows(), std::move(arrays));
  };
}

}  // namespace streammill::sql
