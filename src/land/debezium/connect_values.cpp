#include <arrow/type.h>

#include <charconv>
#include <limits>

#include "base/text.h"
#include "codec/record/exact.h"
#include "codec/record/iso_time.h"
#include "land/debezium/connect_type.h"

namespace streammill::land::debezium {
namespace {

using Kind = Value::Kind;
using Meaning = ConnectType::Meaning;
using record::Column;
using record::Decimal;
using record::Int128;

constexpr std::string_view remedy = "Check the connector's converter.";

/// PostgreSQL's infinite timestamps are these numbers in every unit, microseconds included.
constexpr std::int64_t infinity = 9'223'372'036'825'200'000;
constexpr std::int64_t minus_infinity = -9'223'372'036'832'400'000;
constexpr Int128 microsecond = 1000;

template <class Integer>
bool fits(Int128 number) {
  return number >= std::numeric_limits<Integer>::min() &&
         number <= std::numeric_limits<Integer>::max();
}

Int128 spelled_nanoseconds(const ConnectType& type, const Value& value) {
  std::string_view text = value.text;
  if (type.meaning == Meaning::timestamp) {
    if (text == "infinity") return infinity * microsecond;
    if (text == "-infinity") return minus_infinity * microsecond;
  } else if (text.ends_with('Z')) {
    text.remove_suffix(1);
  }
  const Value time = record::parse_iso_time(text);
  const bool is_right = (type.meaning == Meaning::date && time.kind == Kind::date) ||
                        (type.meaning == Meaning::time && time.kind == Kind::time) ||
                        (type.meaning == Meaning::timestamp && time.kind == Kind::timestamp);
  if (!is_right) record::refuse(value, "ISO 8601 text of its type", remedy);
  return time.number;
}

Int128 nanoseconds(const ConnectType& type, const Value& value) {
  Int128 count = value.number;
  Int128 unit = type.unit;
  if (value.kind == Kind::text) {
    count = spelled_nanoseconds(type, value);
    unit = 1000 * microsecond;
  } else if (value.kind != Kind::date && value.kind != Kind::time &&
             value.kind != Kind::timestamp) {
    count = record::as_integer<std::int64_t>(value) * unit;
  }
  if (count == infinity * unit) return infinity * microsecond;
  return count == minus_infinity * unit ? minus_infinity * microsecond : count;
}

/// MySQL's times are spans of up to 839 hours either way, and PostgreSQL's include 24:00.
bool suits_iceberg(const ConnectType& type, Int128 count) {
  return count % microsecond == 0 &&
         (type.meaning != Meaning::time || (count >= 0 && count < record::nanoseconds_a_day));
}

void put_time(const ConnectType& type, const Value& value, Column& column, std::size_t index) {
  const Int128 count = nanoseconds(type, value);
  const Int128 ticks = type.is_fine ? count : count / microsecond;
  if (!fits<std::int64_t>(ticks) || !(type.is_fine || suits_iceberg(type, count))) {
    record::refuse(value, "a time that Iceberg can hold",
                   "Have the connector send the column as text.");
  }
  column.put(index, static_cast<std::int64_t>(ticks));
}

void put_date(const ConnectType& type, const Value& value, Column& column, std::size_t index) {
  Int128 days = nanoseconds(type, value) / record::nanoseconds_a_day;
  // Infinite dates overflow in Debezium, one way in the log and another in a snapshot.
  if (days == -2'147'472'692 || days == -622'191'234) days = INT32_MAX;
  if (days == -2'147'472'691 || days == -625'821'272) days = -INT32_MAX;
  if (!fits<std::int32_t>(days)) record::refuse(value, "a date", remedy);
  column.put(index, static_cast<std::int32_t>(days));
}

Decimal unscaled(const Value& value, std::int64_t scale) {
  std::string scratch;
  const std::string_view bytes = record::as_bytes(value, scratch);
  const auto number = bytes.empty() ? std::nullopt : Decimal::of_twos_complement(bytes, scale);
  if (!number)
    record::refuse(value, fmt("a decimal of 1 to {} digits", Decimal::max_digits), remedy);
  return *number;
}

void put_digits(const Decimal& number, Column& column, std::size_t index) {
  column.put_written(index, [&](Bytes& out) { number.append_to(out); });
}

void put_decimal(const ConnectType& type, const Value& value, Column& column, std::size_t index) {
  const bool is_bytes = value.kind == Kind::bytes || (value.kind == Kind::text && value.spelled);
  const Decimal given = is_bytes ? unscaled(value, type.scale) : record::as_decimal(value);
  const int places = std::max(type.scale, 0);
  const std::optional<Decimal> number = given.with_scale(places);
  if (!number || std::ssize(number->digits) > type.precision) {
    throw record::Misfit(
        fmt("holds {}, but takes a decimal of {} with {}. Set decimal.handling.mode to string on "
            "the connector.",
            given.text(), counted(type.precision, "digit"), counted(places, "place")));
  }
  if (column.type().id() == arrow::Type::STRING) {
    put_digits(*number, column, index);
    return;
  }
  Int128 size = 0;
  for (const char digit : number->digits) size = (size * 10) + (digit - '0');
  column.put(index, number->negative ? -size : size);
}

/// Java prints digits that read back as the same float, though not always the fewest.
template <class Float>
void put_float(const Value& value, Column& column, std::size_t index) {
  Float number = 0;
  const bool is_read =
      value.kind == Kind::decimal && value.spelled &&
      std::from_chars(value.text.begin(), value.text.end(), number).ec == std::errc();
  column.put(index, is_read ? number : static_cast<Float>(record::as_double(value)));
}

void put_bytes(std::string_view bytes, Column& column, std::size_t index) {
  column.put_written(index, [bytes](Bytes& out) { out.append(bytes); });
}

void put_structure(const ConnectType& type, const Value& value, Column& column, std::size_t index) {
  if (!is_object(value)) record::refuse(value, "an object", remedy);
  column.put_struct(index);
  for (std::int64_t i = 0; i < value.size; ++i) {
    const std::string_view name = value.key(i).text;
    const ConnectType* part = type.member(name, static_cast<std::size_t>(i));
    record::within(name, [&] {
      if (part == nullptr) throw record::Misfit(fmt("is not in the schema. {}", remedy));
      put(*part, value.item(i), column.child(static_cast<std::size_t>(part - type.parts.data())),
          index);
    });
  }
}

void put_list(const ConnectType& type, const Value& value, Column& column, std::size_t index) {
  if (value.kind != Kind::list) record::refuse(value, "a list", remedy);
  column.put_list(index);
  for (std::int64_t i = 0; i < value.size; ++i) {
    record::within(i,
                   [&] { put(type.parts[0], value.item(i), column.child(0), column.add_item()); });
  }
}

void put_map(const ConnectType& type, const Value& value, Column& column, std::size_t index) {
  const record::Entries entries(value);
  column.put_list(index);
  for (std::int64_t i = 0; i < entries.size(); ++i) {
    const auto [key, item] = entries.at(i);
    if (is_null(key)) throw record::Misfit("holds a null key, which a map cannot have.");
    const std::size_t place = column.add_item();
    put(type.parts[0], key, column.child(0), place);
    put(type.parts[1], item, column.child(1), place);
  }
}

}  // namespace

const ConnectType* holder_of(const ConnectType& type, const Value& value) {
  const bool is_time = type.meaning == Meaning::time || type.meaning == Meaning::timestamp;
  if (!is_time || is_null(value) || suits_iceberg(type, nanoseconds(type, value))) return &type;
  return &type.parts.front();
}

void put(const ConnectType& type, const Value& value, Column& column, std::size_t index) {
  if (is_null(value)) {
    column.put_null(index);
    return;
  }
  switch (type.meaning) {
    case Meaning::any:
      put_bytes(json_of(value), column, index);
      break;
    case Meaning::boolean:
      column.put(index, record::as_boolean(value));
      break;
    case Meaning::int32:
      column.put(index, record::as_integer<std::int32_t>(value));
      break;
    case Meaning::int64:
      column.put(index, record::as_integer<std::int64_t>(value));
      break;
    case Meaning::float32:
      put_float<float>(value, column, index);
      break;
    case Meaning::float64:
      put_float<double>(value, column, index);
      break;
    case Meaning::text:
      put_bytes(record::as_text(value), column, index);
      break;
    case Meaning::bytes: {
      std::string scratch;
      put_bytes(record::as_bytes(value, scratch), column, index);
      break;
    }
    case Meaning::decimal:
      put_decimal(type, value, column, index);
      break;
    case Meaning::variable_decimal:
      if (!is_object(value)) record::refuse(value, "an object of 'scale' and 'value'", remedy);
      put_digits(unscaled(member(value, "value"),
                          record::as_integer<std::int32_t>(member(value, "scale"))),
                 column, index);
      break;
    case Meaning::date:
      put_date(type, value, column, index);
      break;
    case Meaning::time:
    case Meaning::timestamp:
      put_time(type, value, column, index);
      break;
    case Meaning::structure:
      put_structure(type, value, column, index);
      break;
    case Meaning::list:
      put_list(type, value, column, index);
      break;
    case Meaning::map:
      put_map(type, value, column, index);
      break;
  }
}

}  // namespace streammill::land::debezium
