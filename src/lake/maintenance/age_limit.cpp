#include "lake/maintenance/age_limit.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"
#include "base/numbers.h"
#include "lake/values.h"
#include "schema/names.h"

namespace streammill::lake {

std::optional<AgeLimit> AgeLimit::of(const Metadata& table, TimePoint now) {
  const std::int64_t age_ms =
      to_number<std::int64_t>(table.property(property::max_age_ms)).value_or(0);
  if (age_ms <= 0) return std::nullopt;

  const std::string name = table.property(property::event_time);
  const arrow::Schema& columns = *table.schema().columns;
  AgeLimit limit;
  limit.column_ = columns.GetFieldIndex(name.empty() ? std::string(meta::timestamp) : name);
  if (limit.column_ < 0) return std::nullopt;
  const arrow::Field& field = *columns.field(limit.column_);
  limit.is_date_ = field.type()->id() == arrow::Type::DATE32;
  if (!limit.is_date_ && field.type()->id() != arrow::Type::TIMESTAMP) return std::nullopt;
  limit.field_ = id_of(field);
  limit.cutoff_ = now - Duration(age_ms);
  limit.slack_ = Duration(age_ms / 8);
  return limit;
}

bool AgeLimit::takes_all(const DataFile& file) const {
  const auto stats = file.stats.find(field_);
  return stats != file.stats.end() && stats->second.nulls == 0 && is_past(stats->second.upper);
}

bool AgeLimit::takes_some(const DataFile& file, Duration margin) const {
  const auto stats = file.stats.find(field_);
  return stats != file.stats.end() && is_past(stats->second.lower, margin);
}

std::shared_ptr<arrow::RecordBatch> AgeLimit::young_rows(
    const std::shared_ptr<arrow::RecordBatch>& rows) const {
  const auto times = rows->column_data(column_);
  arrow::BooleanBuilder kept;
  check(kept.Reserve(times->length));
  for (std::int64_t row = 0; row < times->length; ++row) {
    const std::int64_t value =
        is_date_ ? times->GetValues<std::int32_t>(1)[row] : times->GetValues<std::int64_t>(1)[row];
    kept.UnsafeAppend(times->IsNull(row) || !is_past(value));
  }
  return unwrap(arrow::compute::Filter(rows, unwrap(kept.Finish()))).record_batch();
}

bool AgeLimit::is_past(std::int64_t value, Duration margin) const {
  // A date is past once its whole day is.
  const Duration time = is_date_ ? std::chrono::days(value + 1) - Duration(1)
                                 : std::chrono::floor<Duration>(std::chrono::microseconds(value));
  return TimePoint(time) + margin < cutoff_;
}

bool AgeLimit::is_past(const std::optional<std::string>& bound, Duration margin) const {
  const auto value = bound ? as_integer(*bound) : std::nullopt;
  return value && is_past(*value, margin);
}

}  // namespace streammill::lake
