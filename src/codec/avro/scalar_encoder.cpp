#include "codec/avro/scalar_encoder.h"

#include <optional>
#include <string>

#include "avro/binary.h"
#include "base/hex.h"
#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/record/encoder.h"
#include "codec/record/exact.h"

namespace streammill::avro {
namespace {

using record::Int128;
using record::Value;

bool is_number(const Value& value) {
  return value.kind == Value::Kind::integer || value.kind == Value::Kind::real ||
         value.kind == Value::Kind::decimal;
}

Int128 nanoseconds_of(const Type& type, const Value& value, Int128 unit) {
  if (type.logical == Logical::date) return as_nanoseconds(value, Value::Kind::date, unit);
  if (type.logical == Logical::time) return as_nanoseconds(value, Value::Kind::time, unit);
  if (type.logical == Logical::local_timestamp) return as_local_nanoseconds(value, unit);
  return as_nanoseconds(value, Value::Kind::timestamp, unit);
}

/// A number in a field for times counts the field's own units.
void append_integer(const Type& type, const Value& value, Bytes& out) {
  const Int128 unit = type.logical == Logical::date ? record::nanoseconds_a_day
                                                    : record::power_of_ten(9 - type.scale);
  Int128 highest = type.kind == Kind::int32 ? INT32_MAX : INT64_MAX;
  Int128 lowest = -highest - 1;
  if (type.logical == Logical::time) {
    lowest = 0;
    highest = (record::nanoseconds_a_day / unit) - 1;
  }
  const Int128 number = type.logical == Logical::none || is_number(value)
                            ? as_integer(value, lowest, highest)
                            : nanoseconds_of(type, value, unit) / unit;
  if (number < lowest || number > highest) refuse(value, "none so far from 1970");
  append_long(static_cast<std::int64_t>(number), out);
}

std::string uuid_of(const Value& value) {
  constexpr std::size_t size = 16;
  if (value.kind == Value::Kind::bytes && value.text.size() == size) return std::string(value.text);
  std::string bytes;
  std::string_view rest = value.kind == Value::Kind::text ? value.text : "";
  while (const std::optional<char> byte = hex_byte(rest)) {
    bytes.push_back(*byte);
    rest.remove_prefix(rest.substr(2).starts_with('-') && bytes.size() < size ? 3 : 2);
  }
  if (!rest.empty() || bytes.size() != size) refuse(value, "a UUID");
  return bytes;
}

void append_string(const Type& type, const Value& value, Bytes& out) {
  if (type.logical == Logical::uuid) {
    const std::string bytes = uuid_of(value);
    if (value.kind == Value::Kind::bytes) {
      append_size(36, out);
      forms::append_uuid(bytes, out);
      return;
    }
  }
  append_bytes(as_text(value), out);
}

void append_duration(const Value& value, Bytes& out) {
  if (value.kind == Value::Kind::object) {
    static const record::Names parts({"months", "days", "milliseconds"});
    for (const std::int64_t member : parts.match(value)) {
      const bool absent = member == record::Names::absent;
      out.push(absent ? 0U : record::as_integer<std::uint32_t>(value.item(member)));
    }
    return;
  }
  constexpr Int128 millisecond = 1'000'000;
  const Int128 length = as_nanoseconds(value, Value::Kind::duration, millisecond);
  const Int128 days = length / record::nanoseconds_a_day;
  if (length < 0 || days > Int128{UINT32_MAX}) refuse(value, "one from 0 to 4,294,967,295 days");
  out.push(std::uint32_t{0});
  out.push(static_cast<std::uint32_t>(days));
  out.push(static_cast<std::uint32_t>(length % record::nanoseconds_a_day / millisecond));
}

/// The result may point into `scratch`.
std::string_view bytes_of(const Type& type, const Value& value, std::string& scratch) {
  switch (type.logical) {
    case Logical::decimal:
      scratch = as_decimal(value, type.precision, type.scale).twos_complement(type.size);
      return scratch;
    case Logical::big_decimal: {
      const record::Decimal number = as_decimal(value);
      Bytes both = Bytes::unlimited();
      append_bytes(number.twos_complement(), both);
      append_long(number.scale, both);
      scratch = both.view();
      return scratch;
    }
    case Logical::uuid:
      scratch = uuid_of(value);
      return scratch;
    default:
      return as_bytes(value, scratch);
  }
}

void append_binary(const Type& type, const Value& value, Bytes& out) {
  if (type.logical == Logical::duration) {
    append_duration(value, out);
    return;
  }
  std::string scratch;
  const std::string_view bytes = bytes_of(type, value, scratch);
  if (type.kind == Kind::bytes) {
    append_size(bytes.size(), out);
  } else if (bytes.size() != type.size) {
    refuse(value, fmt("exactly {}", counted(static_cast<std::int64_t>(type.size), "byte")));
  }
  out.append(bytes);
}

}  // namespace

void append_scalar(const Type& type, const Value& value, Bytes& out) {
  switch (type.kind) {
    case Kind::null:
      if (!is_missing(value)) refuse(value, "only null");
      break;
    case Kind::boolean:
      out.push(as_boolean(value));
      break;
    case Kind::int32:
    case Kind::int64:
      append_integer(type, value, out);
      break;
    case Kind::float32:
      out.push(as_float(value));
      break;
    case Kind::float64:
      out.push(as_double(value));
      break;
    case Kind::string:
      append_string(type, value, out);
      break;
    default:
      append_binary(type, value, out);
  }
}

}  // namespace streammill::avro
