#include "land/keyed/stamp.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <cmath>

#include "land/changes.h"
#include "message/naming.h"
#include "schema/landed_names.h"
#include "schema/names.h"

namespace streammill::land {
namespace {

constexpr double clear_gap_us = 60e6;

std::optional<std::int64_t> integer_at(const arrow::Array* values, std::int64_t row) {
  if (values == nullptr || values->IsNull(row)) return std::nullopt;
  switch (values->type_id()) {
    case arrow::Type::INT32:
      return values->data()->GetValues<std::int32_t>(1)[row];
    case arrow::Type::INT64:
    case arrow::Type::TIMESTAMP:
      return values->data()->GetValues<std::int64_t>(1)[row];
    case arrow::Type::STRING:
      return parse_partition(static_cast<const arrow::StringArray&>(*values).GetView(row));
    default:
      return std::nullopt;
  }
}

}  // namespace

std::strong_ordering order_across_partitions(const Stamp& left, const Stamp& right) {
  auto by_time = std::strong_ordering::equal;
  if (left.time_us && right.time_us) {
    by_time = *left.time_us <=> *right.time_us;
    const double gap = static_cast<double>(*left.time_us) - static_cast<double>(*right.time_us);
    if (std::abs(gap) > clear_gap_us) return by_time;
  }
  if (left.position && right.position && left.position != right.position)
    return *left.position <=> *right.position;
  return by_time;
}

Stamps::Stamps(const arrow::RecordBatch& rows)
    : partitions_(rows.GetColumnByName(std::string(meta::partition))),
      positions_(rows.GetColumnByName(std::string(meta::source_position))),
      times_(rows.GetColumnByName(std::string(meta::timestamp))) {}

arrow::FieldVector Stamps::fields_in(const arrow::Schema& columns) {
  arrow::FieldVector fields;
  for (const std::string_view name : {meta::partition, meta::source_position, meta::timestamp}) {
    if (auto field = columns.GetFieldByName(std::string(name))) fields.push_back(std::move(field));
  }
  return fields;
}

Stamp Stamps::operator[](std::int64_t row) const {
  Stamp stamp{.position = integer_at(positions_.get(), row),
              .time_us = integer_at(times_.get(), row)};
  if (const auto partition = integer_at(partitions_.get(), row))
    stamp.partition = static_cast<PartitionId>(*partition);
  return stamp;
}

}  // namespace streammill::land
