#include "land/lateness.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/text.h"
#include "lake/fit.h"
#include "land/rows.h"
#include "schema/names.h"

namespace streammill::land {
namespace {

/// By message.
std::vector<std::optional<TimePoint>> event_times(const Changes& changes, const std::string& column,
                                                  std::size_t messages) {
  const auto wanted =
      arrow::schema({arrow::field(column, arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"))});
  std::vector<std::optional<TimePoint>> times(messages);
  for (const ChangeGroup& group : changes.groups) {
    const int index = group.rows->schema()->GetFieldIndex(column);
    if (index < 0) continue;
    const lake::Fitted fitted = lake::fit(*unwrap(group.rows->SelectColumns({index})), wanted,
                                          {.takes_epoch_numbers = true, .cuts_times = true});
    const arrow::TimestampArray values(fitted.rows->column_data(0));
    for (std::int64_t row = 0; row < values.length(); ++row) {
      if (values.IsNull(row)) continue;
      times[group.messages[static_cast<std::size_t>(row)]] =
          TimePoint(std::chrono::floor<Duration>(std::chrono::microseconds(values.Value(row))));
    }
  }
  return times;
}

}  // namespace

void reject_late(Changes& changes, const PipelineSpec& spec, std::span<const Message> messages,
                 Watermarks& watermarks) {
  if (!spec.max_lateness || spec.is_keyed()) return;
  const auto times =
      event_times(changes, spec.event_time.empty() ? std::string(meta::timestamp) : spec.event_time,
                  messages.size());
  for (MessageNumber number = 0; number < messages.size(); ++number) {
    if (!times[number]) continue;
    const Message& message = messages[number];
    const TimePoint time = *times[number];
    // One event from the far future must not make all the rest late.
    const TimePoint capped = message.timestamp_ms == Message::no_timestamp
                                 ? time
                                 : std::min(time, TimePoint(Duration(message.timestamp_ms)));
    TimePoint& watermark = watermarks.try_emplace(message.partition, capped).first->second;
    if (watermark - time > *spec.max_lateness) {
      changes.rejections.try_emplace(
          number,
          fmt("it is late: its time, {}, is over {} before the watermark, {}", format_time(time),
              format_duration(*spec.max_lateness), format_time(watermark)));
    }
    watermark = std::max(watermark, capped);
  }
  drop_rejected(changes);
}

}  // namespace streammill::land
