#include "sql/times.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/text.h"

namespace streammill::sql {
namespace {

/// Nothing for a type that SQL takes as it is.
std::optional<arrow::TimeUnit::type> converted_unit(const arrow::DataType& type) {
  if (const auto* span = dynamic_cast<const arrow::DurationType*>(&type)) return span->unit();
  const auto* time = dynamic_cast<const arrow::TimestampType*>(&type);
  if (time == nullptr || time->timezone().empty()) return std::nullopt;
  return time->unit();
}

}  // namespace

FittedTimes::FittedTimes(const std::shared_ptr<arrow::ArrayData>& column) { values = fit(column); }

std::shared_ptr<arrow::ArrayData> FittedTimes::fit(const std::shared_ptr<arrow::ArrayData>& data) {
  const auto unit = converted_unit(*data->type);
  if (data->child_data.empty() && (!unit || *unit == arrow::TimeUnit::MICRO)) return data;
  std::shared_ptr<arrow::ArrayData> fitted = data->Copy();
  for (auto& child : fitted->child_data) child = fit(child);
  if (!unit || data->length == 0) return fitted;

  const std::span all(data->GetValues<std::int64_t>(1, 0),
                      static_cast<std::size_t>(data->offset + data->length));
  const auto own = all.last(static_cast<std::size_t>(data->length));
  if (*unit == arrow::TimeUnit::NANO) {
    too_fine |= std::ranges::any_of(own, [](std::int64_t time) { return time % 1000 != 0; });
    return fitted;
  }
  constexpr std::int64_t farthest_seconds = 9'000'000'000'000;
  const std::int64_t farthest = farthest_seconds * (*unit == arrow::TimeUnit::MILLI ? 1000 : 1);
  const auto clamped = [farthest](std::int64_t time) {
    return std::clamp(time, -farthest, farthest);
  };
  if (std::ranges::all_of(own, [&](std::int64_t time) { return clamped(time) == time; }))
    return fitted;
  too_far = true;
  std::vector<std::int64_t> times(all.size());
  std::ranges::transform(all, times.begin(), clamped);
  fitted->buffers[1] = arrow::Buffer::FromVector(std::move(times));
  return fitted;
}

std::string FittedTimes::warning(const std::string& name) const {
  if (too_far) {
    return fmt("SQL took times in {} that are over 285,000 years away as just that far.",
               in_quotes(name));
  }
  if (!too_fine) return "";
  return fmt("SQL has microseconds, so it ignored the nanoseconds in {}.", in_quotes(name));
}

}  // namespace streammill::sql
