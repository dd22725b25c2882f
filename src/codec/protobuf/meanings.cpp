#include "codec/protobuf/meanings.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/record/exact.h"

namespace streammill::protobuf {
namespace {

using record::Column;
using record::Int128;
using record::nanoseconds_a_second;

std::int32_t int32_of(Column& parts, std::size_t field) {
  return parts.child(field).at<std::int32_t>(0);
}

std::int64_t nanoseconds_of(Column& parts, Meaning meaning) {
  const bool is_timestamp = meaning == Meaning::timestamp;
  const auto seconds = parts.child(0).at<std::int64_t>(0);
  const std::int32_t nanos = int32_of(parts, 1);
  if (nanos >= nanoseconds_a_second || nanos <= (is_timestamp ? -1 : -nanoseconds_a_second)) {
    throw Malformed(fmt("a time cannot have {} nanos", nanos));
  }
  const Int128 total = (seconds * nanoseconds_a_second) + nanos;
  constexpr Int128 longest = 315'576'000'000;  // Google's limit, of 10,000 years.
  if (seconds < -longest || seconds > longest) {
    throw Malformed(fmt("a time cannot have {} seconds", seconds));
  }
  // The years 1 and 9999 often stand for "none" and "never", and must not cost the row.
  return static_cast<std::int64_t>(std::clamp<Int128>(total, -INT64_MAX, INT64_MAX));
}

void put_date(Column& parts, Column& column, std::size_t index) {
  const int year = int32_of(parts, 0);
  const int month = int32_of(parts, 1);
  const int day = int32_of(parts, 2);
  if (year == 0 && month == 0 && day == 0) {
    column.put_null(index);
    return;
  }
  const auto date = std::chrono::year(year) / month / day;
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31 || !date.ok()) {
    throw Malformed(fmt("year {}, month {} and day {} are no whole date", year, month, day));
  }
  column.put(index,
             static_cast<std::int32_t>(std::chrono::sys_days(date).time_since_epoch().count()));
}

std::int64_t time_of_day(Column& parts) {
  std::int64_t total = 0;
  std::size_t field = 0;
  for (const std::int32_t limit : {24, 60, 60, 1'000'000'000}) {
    const std::int32_t part = int32_of(parts, field++);
    if (part < 0 || part >= limit) throw Malformed(fmt("a time of day cannot hold {}", part));
    total = (total * limit) + part;
  }
  return total;
}

void append_json_value(Column& parts, Bytes& out) {
  constexpr std::size_t number_value = 1;
  constexpr std::size_t last_kind = 5;
  std::size_t kind = number_value;
  while (kind < last_kind && parts.child(kind).is_null(0)) ++kind;
  if (kind == number_value) {
    const auto number = parts.child(kind).at<double>(0);
    const bool is_negative_zero = number == 0 && std::signbit(number);
    if (std::abs(number) < 1e15 && std::trunc(number) == number && !is_negative_zero) {
      forms::append_integer(static_cast<std::int64_t>(number), out);
      return;
    }
  }
  parts.child(kind).append_json(0, out);
}

void append_json(Meaning meaning, Column& parts, Bytes& out) {
  if (meaning == Meaning::json_value) {
    append_json_value(parts, out);
  } else if (meaning == Meaning::json_object || meaning == Meaning::json_list) {
    parts.child(0).append_json(0, out);
  } else {
    parts.append_json(0, out, Column::NullFields::left_out);
  }
}

}  // namespace

void put_meaning(Meaning meaning, Column& parts, Column& column, std::size_t index) {
  switch (meaning) {
    case Meaning::timestamp:
    case Meaning::duration:
      column.put(index, nanoseconds_of(parts, meaning));
      break;
    case Meaning::date:
      put_date(parts, column, index);
      break;
    case Meaning::time:
      column.put(index, time_of_day(parts));
      break;
    case Meaning::decimal:
      column.put_decimal(index, parts.child(0).bytes_at(0), int32_of(parts, 2));
      break;
    default:
      column.put_written(index, [&](Bytes& out) { append_json(meaning, parts, out); });
  }
}

}  // namespace streammill::protobuf
