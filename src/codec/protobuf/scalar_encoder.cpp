#include "codec/protobuf/scalar_encoder.h"

#include <chrono>
#include <initializer_list>
#include <string>

#include "base/text.h"
#include "codec/record/exact.h"

namespace streammill::protobuf {
namespace {

using record::as_integer;
using record::Int128;
using record::nanoseconds_a_day;
using record::nanoseconds_a_second;
using record::Value;

void append_signed(Int128 number, Bytes& out) {
  append_varint(static_cast<std::uint64_t>(number), out);
}

/// A name, or a number, as a read gives one that has no name.
std::int32_t enum_number(const EnumPlan& plan, const Value& value) {
  if (value.kind != Value::Kind::text) return as_integer<std::int32_t>(value);
  if (const auto index = plan.names.find(value.text)) return plan.numbers[*index];
  if (record::Decimal::parse(value.text)) {
    return as_integer<std::int32_t>(
        {.kind = Value::Kind::decimal, .spelled = true, .text = value.text});
  }
  const std::string near = did_you_mean(value.text, plan.names.all());
  refuse(value, fmt("a value of {}", in_quotes(plan.name)),
         near.empty() ? "Add it to the schema." : trim(near));
}

/// As the fields numbered from `number` on.
void append_integers(std::initializer_list<Int128> values, Bytes& out, std::uint32_t number = 1) {
  for (const Int128 value : values) {
    if (value != 0) {
      append_tag({.number = number}, out);
      append_signed(value, out);
    }
    ++number;
  }
}

/// Google's limits for dates and timestamps.
Int128 nanoseconds_in_range(const Value& value, Value::Kind kind, Int128 unit) {
  const Int128 time = as_nanoseconds(value, kind, unit);
  if (time < -719'162 * nanoseconds_a_day || time >= 2'932'897 * nanoseconds_a_day) {
    refuse(value, "one in the years 1 to 9999");
  }
  return time;
}

void append_timestamp(const Value& value, Bytes& out) {
  const Int128 time = nanoseconds_in_range(value, Value::Kind::timestamp, 1);
  const Int128 nanos =
      ((time % nanoseconds_a_second) + nanoseconds_a_second) % nanoseconds_a_second;
  append_integers({(time - nanos) / nanoseconds_a_second, nanos}, out);
}

void append_duration(const Value& value, Bytes& out) {
  constexpr Int128 longest = 315'576'000'000;
  const Int128 length = as_nanoseconds(value, Value::Kind::duration);
  const Int128 seconds = length / nanoseconds_a_second;
  if (seconds > longest || seconds < -longest) refuse(value, "one of at most 10,000 years");
  append_integers({seconds, length % nanoseconds_a_second}, out);
}

void append_date(const Value& value, Bytes& out) {
  const Int128 days =
      nanoseconds_in_range(value, Value::Kind::date, nanoseconds_a_day) / nanoseconds_a_day;
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(static_cast<int>(days))));
  append_integers({static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                   static_cast<unsigned>(date.day())},
                  out);
}

void append_time(const Value& value, Bytes& out) {
  const Int128 time = as_nanoseconds(value, Value::Kind::time);
  const Int128 seconds = time / nanoseconds_a_second;
  append_integers({seconds / 3600, seconds / 60 % 60, seconds % 60, time % nanoseconds_a_second},
                  out);
}

void append_decimal(const FieldPlan& field, const Value& value, Bytes& out) {
  const record::Decimal number =
      field.precision > 0 ? as_decimal(value, field.precision, field.scale) : as_decimal(value);
  append_tag({.number = 1, .wire = Wire::sized}, out);
  append_sized(number.twos_complement(), out);
  append_integers({std::max<Int128>(std::ssize(number.digits), 1), number.scale}, out, 2);
}

}  // namespace

void append_scalar(const FieldPlan& field, const Value& value, Bytes& out) {
  switch (field.type) {
    case Type::float64:
      out.push(as_double(value));
      break;
    case Type::float32:
      out.push(as_float(value));
      break;
    case Type::int64:
      append_signed(as_integer<std::int64_t>(value), out);
      break;
    case Type::uint64:
      append_varint(as_integer<std::uint64_t>(value), out);
      break;
    case Type::int32:
      append_signed(as_integer<std::int32_t>(value), out);
      break;
    case Type::uint32:
      append_varint(as_integer<std::uint32_t>(value), out);
      break;
    case Type::fixed64:
      out.push(as_integer<std::uint64_t>(value));
      break;
    case Type::fixed32:
      out.push(as_integer<std::uint32_t>(value));
      break;
    case Type::sfixed64:
      out.push(as_integer<std::int64_t>(value));
      break;
    case Type::sfixed32:
      out.push(as_integer<std::int32_t>(value));
      break;
    case Type::sint64:
      append_varint(to_zigzag(as_integer<std::int64_t>(value)), out);
      break;
    case Type::sint32:
      append_varint(to_zigzag(as_integer<std::int32_t>(value)), out);
      break;
    case Type::boolean:
      out.push(as_boolean(value));
      break;
    case Type::string:
      append_sized(as_text(value), out);
      break;
    case Type::enumeration:
      append_signed(enum_number(*field.enumeration, value), out);
      break;
    default: {
      std::string scratch;
      append_sized(as_bytes(value, scratch), out);
    }
  }
}

void append_quantity(const FieldPlan& field, const Value& value, Bytes& out) {
  switch (field.message->meaning) {
    case Meaning::timestamp:
      append_timestamp(value, out);
      break;
    case Meaning::duration:
      append_duration(value, out);
      break;
    case Meaning::date:
      append_date(value, out);
      break;
    case Meaning::time:
      append_time(value, out);
      break;
    default:
      append_decimal(field, value, out);
  }
}

}  // namespace streammill::protobuf
