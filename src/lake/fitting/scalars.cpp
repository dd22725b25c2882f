#include "lake/fitting/scalars.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <limits>
#include <string>

#include "base/base64.h"
#include "base/hex.h"
#include "codec/json/scanner.h"
#include "codec/record/exact.h"
#include "lake/schema.h"

namespace streammill::lake::fitting {
namespace {

using arrow::Type;
using record::Int128;
using record::Value;
using Kind = Value::Kind;

constexpr Int128 nanoseconds_a_microsecond = 1000;

/// Of the digits alone, which must be few enough.
Int128 unscaled(const record::Decimal& number) {
  Int128 size = 0;
  for (const char digit : number.digits) size = (size * 10) + (digit - '0');
  return number.negative ? -size : size;
}

template <class Stored>
bool append_within_range(Int128 number, Bytes& out) {
  using Limits = std::numeric_limits<Stored>;
  if (number < Limits::min() || number > Limits::max()) return false;
  out.push(static_cast<Stored>(number));
  return true;
}

/// What a time must be a whole number of, in nanoseconds.
Int128 step_of(FitOptions options) { return options.cuts_times ? 1 : nanoseconds_a_microsecond; }

/// Rounded down, so that a time before 1970 keeps its digits too.
bool append_microseconds(Int128 nanoseconds, Bytes& out) {
  const bool is_past = nanoseconds % nanoseconds_a_microsecond < 0;
  return append_within_range<std::int64_t>(
      (nanoseconds / nanoseconds_a_microsecond) - (is_past ? 1 : 0), out);
}

bool append_epoch_number(const Value& value, FitOptions options, Bytes& out) {
  record::Decimal number = record::as_decimal(value);
  // Eleven digits of seconds reach the year 5138, and twelve of milliseconds begin in 1973.
  int places = 6;
  for (int most = 11; places > -3 && std::ssize(number.digits) - number.scale > most; most += 3) {
    places -= 3;
  }
  if (const std::int64_t surplus = number.scale - places; options.cuts_times && surplus > 0) {
    number.digits.resize(
        static_cast<std::size_t>(std::max(std::ssize(number.digits) - surplus, 0L)));
    number.scale = places;
  }
  const auto microseconds = number.with_scale(places);
  return microseconds && microseconds->digits.size() < 20 &&
         append_within_range<std::int64_t>(unscaled(*microseconds), out);
}

bool append_timestamp(const Value& value, const arrow::DataType& type, Int128 step, Bytes& out) {
  return append_microseconds(static_cast<const arrow::TimestampType&>(type).timezone().empty()
                                 ? record::as_local_nanoseconds(value, step)
                                 : record::as_nanoseconds(value, Kind::timestamp, step),
                             out);
}

bool append_uuid(std::string_view text, Bytes& out) {
  if (text.size() != 36) return false;
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    if (at == 8 || at == 13 || at == 18 || at == 23) {
      if (text[at++] != '-') return false;
    }
    const std::optional<char> byte = hex_byte(text.substr(at));
    if (!byte) return false;
    bytes.push_back(*byte);
  }
  out.append(bytes);
  return true;
}

bool append_bytes(const Value& value, const arrow::Field& field, Bytes& out) {
  if (value.kind == Kind::text && is_uuid(field)) return append_uuid(value.text, out);
  const arrow::DataType& type = *field.type();
  const bool fits =
      (value.kind == Kind::text || (value.kind == Kind::bytes && type.id() != Type::STRING)) &&
      (type.id() != Type::FIXED_SIZE_BINARY || std::ssize(value.text) == type.byte_width());
  if (fits) out.append(value.text);
  return fits;
}

/// Throws record::Misfit, or gives false.
bool append_typed(const Value& value, const arrow::Field& field, FitOptions options, Bytes& out) {
  const arrow::DataType& type = *field.type();
  switch (type.id()) {
    case Type::BOOL:
      out.push(record::as_boolean(value));
      return true;
    case Type::INT32:
      out.push(record::as_integer<std::int32_t>(value));
      return true;
    case Type::INT64:
      out.push(record::as_integer<std::int64_t>(value));
      return true;
    case Type::FLOAT:
      out.push(record::as_float(value));
      return true;
    case Type::DOUBLE:
      out.push(record::as_double(value));
      return true;
    case Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      out.push(unscaled(record::as_decimal(value, decimal.precision(), decimal.scale())));
      return true;
    }
    case Type::DATE32:
      return append_within_range<std::int32_t>(
          record::as_nanoseconds(value, Kind::date, record::nanoseconds_a_day) /
              record::nanoseconds_a_day,
          out);
    case Type::TIME64:
      return append_microseconds(record::as_nanoseconds(value, Kind::time, step_of(options)), out);
    case Type::TIMESTAMP:
      return append_timestamp(value, type, step_of(options), out);
    default:
      return append_bytes(value, field, out);
  }
}

}  // namespace

bool append_scalar(const Cell& cell, const arrow::Field& field, FitOptions options, Bytes& out) {
  const Type::type id = field.type()->id();
  if (id == Type::STRING && has_json_marker(field)) {
    cell.append_json(out);
    return true;
  }
  // Spark has no time of day, so the tables that it makes hold one as text.
  if (id == Type::STRING && cell.value.kind == Kind::time) {
    const std::string json = cell.strict_json();
    out.append(std::string_view(json).substr(1, json.size() - 2));
    return true;
  }
  const bool takes_epoch = options.takes_epoch_numbers && id == Type::TIMESTAMP;
  const bool wants_no_text = id == Type::BOOL || arrow::is_numeric(id);
  if (cell.value.kind == Kind::text && (wants_no_text || takes_epoch)) {
    const std::string_view text = cell.value.text;
    if (options.parses_text && (is_json_number(text) || text == "true" || text == "false")) {
      return append_scalar(Cell(record::parse_json(text), nullptr), field, options, out);
    }
    if (wants_no_text) return false;
  }
  if (cell.value.kind == Kind::text && options.takes_base64 && id == Type::BINARY) {
    std::string bytes;
    if (!from_base64(cell.value.text, bytes)) return false;
    out.append(bytes);
    return true;
  }
  try {
    if (takes_epoch && cell.is_number()) return append_epoch_number(cell.value, options, out);
    return append_typed(cell.value, field, options, out);
  } catch (const record::Misfit&) {
    return false;
  }
}

}  // namespace streammill::lake::fitting
