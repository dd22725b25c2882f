#include "codec/record/exact.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/base64.h"
#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/record/iso_time.h"

namespace streammill::record {
namespace {

using Kind = Value::Kind;

/// `format` is what std::to_chars takes after the number.
template <class Float, class... Format>
Decimal digits_of(Float number, Format... format) {
  std::array<char, Decimal::max_digits + 16> text{};
  const char* end = std::to_chars(text.begin(), text.end(), number, format...).ptr;
  return Decimal::parse({text.data(), end}).value_or(Decimal{});
}

std::optional<Decimal> number_in(const Value& value) {
  if (value.kind == Kind::integer) return Decimal::of(value.number);
  if (value.kind == Kind::real && std::isfinite(value.real)) {
    const bool is_whole = std::trunc(value.real) == value.real;
    return is_whole ? digits_of(value.real, std::chars_format::fixed) : digits_of(value.real);
  }
  if (value.kind != Kind::decimal) return std::nullopt;
  if (value.spelled) return Decimal::parse(value.text);
  return Decimal::of_twos_complement(std::string(value.text.rbegin(), value.text.rend()),
                                     value.scale);
}

std::optional<Int128> integer_in(const Value& value) {
  if (value.kind == Kind::integer) return value.number;
  if (value.kind == Kind::real && std::abs(value.real) < 1e30) {
    if (std::trunc(value.real) != value.real) return std::nullopt;
    return static_cast<Int128>(value.real);
  }
  auto number = number_in(value);
  if (number) number = number->with_scale(0);
  if (!number || number->digits.size() > 30) return std::nullopt;
  Int128 size = 0;
  for (const char digit : number->digits) size = (size * 10) + (digit - '0');
  return number->negative ? -size : size;
}

template <class Float>
std::optional<Float> float_with_digits(const Decimal& number) {
  if (number.digits.empty()) return number.negative ? -Float{0} : Float{0};
  const std::string text = fmt("{}{}e{}", number.negative ? "-" : "", number.digits, -number.scale);
  Float nearest = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), nearest).ec != std::errc{}) return {};
  // Zeros that end an integer count as digits, and those that end a fraction do not.
  const int size = static_cast<int>(number.digits.size());
  const int needed = static_cast<int>(number.digits.find_last_not_of('0')) + 1;
  const int given = std::max(needed, size - std::max(number.scale, 0));
  const bool fits = digits_of(nearest, std::chars_format::scientific, given - 1).equals(number) ||
                    (given == needed && digits_of(nearest).equals(number));
  return fits ? std::optional(nearest) : std::nullopt;
}

template <class Float>
Float as_real(const Value& value, std::string_view wanted) {
  using Limits = std::numeric_limits<Float>;
  if (value.kind == Kind::real) {
    const bool in_range = !std::isfinite(value.real) || std::abs(value.real) <= Limits::max();
    if (in_range && (static_cast<Float>(value.real) == value.real || std::isnan(value.real))) {
      return static_cast<Float>(value.real);
    }
  }
  if (value.kind == Kind::integer &&
      static_cast<Int128>(static_cast<Float>(value.number)) == value.number) {
    return static_cast<Float>(value.number);
  }
  if (value.kind == Kind::null && value.among_reals) return Limits::quiet_NaN();
  if (value.kind == Kind::text && value.spelled) {
    if (value.text == "NaN") return Limits::quiet_NaN();
    if (value.text == "Infinity") return Limits::infinity();
    if (value.text == "-Infinity") return -Limits::infinity();
  }
  const auto number = value.kind == Kind::real
                          ? digits_of(value.real, std::chars_format::scientific)
                          : number_in(value);
  if (!number) refuse(value, wanted);
  if (const auto nearest = float_with_digits<Float>(*number)) return *nearest;
  refuse(value, fmt("{}, which would round it", wanted), "Cast it first, or change the schema.");
}

std::string_view noun_for(Kind kind) {
  constexpr auto nouns = std::to_array<std::string_view>(
      {"null", "a boolean", "an integer", "a float", "a decimal", "text", "bytes", "a date",
       "a time of day", "a timestamp", "a duration", "a list", "an object"});
  return nouns.at(static_cast<std::size_t>(kind));
}

Value as_temporal(const Value& value, Kind kind, Int128 unit) {
  const auto is_dated = [](Kind each) { return each == Kind::date || each == Kind::timestamp; };
  Value time = value.kind == Kind::text ? parse_iso_time(value.text) : value;
  if (time.kind != kind && !(is_dated(time.kind) && is_dated(kind))) refuse(value, noun_for(kind));
  if (time.number % unit != 0) {
    const std::string_view fine = unit == 1000 ? "whole microseconds" : "whole milliseconds";
    refuse(value, unit == nanoseconds_a_day ? "whole days" : fine,
           "Round it first, or change the schema.");
  }
  if (kind == Kind::time && (time.number < 0 || time.number >= nanoseconds_a_day)) {
    refuse(value, "a time within one day");
  }
  return time;
}

}  // namespace

void Misfit::within(std::string_view field) {
  path_ = fmt("{}{}{}", field, path_.empty() || path_.starts_with('[') ? "" : ".", path_);
}

void Misfit::within(std::int64_t item) { within(fmt("[{}]", item)); }

std::string describe(const Value& value) {
  if (value.kind == Kind::text) return in_quotes(value.text);
  if (value.kind == Kind::boolean) return value.number != 0 ? "true" : "false";
  if (value.kind == Kind::bytes) return counted(std::ssize(value.text), "byte");
  if (value.kind == Kind::real) {
    Bytes text = Bytes::unlimited();
    forms::append_float(value.real, text);
    return std::string(text.view());
  }
  const auto number = number_in(value);
  if (number && number->text().size() <= 80) return number->text();
  return std::string(noun_for(value.kind));
}

void refuse(const Value& value, std::string_view wanted, std::string_view remedy) {
  if (value.kind == Kind::null) remedy = "Fill it in, or let the schema allow null there.";
  throw Misfit(fmt("holds {}, but takes {}. {}", describe(value), wanted, remedy));
}

bool as_boolean(const Value& value) {
  if (value.kind != Kind::boolean) refuse(value, "a boolean");
  return value.number != 0;
}

Int128 as_integer(const Value& value, Int128 lowest, Int128 highest) {
  const auto integer = integer_in(value);
  if (!integer) refuse(value, "an integer");
  if (*integer < lowest || *integer > highest) {
    refuse(value, fmt("an integer from {} to {}", Decimal::of(lowest).text(),
                      Decimal::of(highest).text()));
  }
  return *integer;
}

double as_double(const Value& value) { return as_real<double>(value, "a 64-bit float"); }
float as_float(const Value& value) { return as_real<float>(value, "a 32-bit float"); }

Decimal as_decimal(const Value& value) {
  const auto number = value.kind == Kind::text ? Decimal::parse(value.text) : number_in(value);
  if (!number) refuse(value, "a decimal");
  return *number;
}

Decimal as_decimal(const Value& value, int precision, int scale) {
  const auto number = as_decimal(value).with_scale(scale);
  if (!number || std::ssize(number->digits) > precision) {
    refuse(value,
           fmt("a decimal of {} with {}", counted(precision, "digit"), counted(scale, "place")),
           "Round it first, or change the schema.");
  }
  return *number;
}

std::string_view as_text(const Value& value) {
  if (value.kind == Kind::text) {
    if (!is_utf8(value.text)) refuse(value, "UTF-8");
    return value.text;
  }
  if (value.cell_json.empty() || value.kind == Kind::null) refuse(value, "text");
  return value.cell_json;
}

std::string_view as_bytes(const Value& value, std::string& scratch) {
  if (value.kind != Kind::bytes && value.kind != Kind::text) refuse(value, "bytes");
  if (!value.spelled) return value.text;
  if (!from_base64(value.text, scratch)) refuse(value, "bytes, which JSON spells in base64");
  return scratch;
}

Int128 as_nanoseconds(const Value& value, Kind kind, Int128 unit) {
  return as_temporal(value, kind, unit).number;
}

Int128 as_local_nanoseconds(const Value& value, Int128 unit) {
  const Value time = as_temporal(value, Kind::timestamp, unit);
  if (time.zoned)
    refuse(value, "one without a time zone", "Remove the zone, or change the schema.");
  return time.number;
}

Value as_nested(const Value& value, Kind kind, std::string_view wanted) {
  if (value.kind == kind) return value;
  if (value.kind == Kind::text && !value.spelled &&
      trim(value.text).starts_with(kind == Kind::list ? '[' : '{')) {
    return parse_json(value.text);
  }
  refuse(value, wanted);
}

Entries::Entries(const Value& value)
    : all_(value.kind == Kind::list ? value : as_nested(value, Kind::object, "a map")) {}

std::pair<Value, Value> Entries::at(std::int64_t index) const {
  if (all_.kind == Kind::object) return {all_.key(index), all_.item(index)};
  const Value pair = all_.item(index);
  const bool is_entry = pair.kind == Kind::object && pair.size == 2 && pair.key(0).text == "key" &&
                        pair.key(1).text == "value";
  if (!is_entry && (pair.kind != Kind::list || pair.size != 2)) refuse(all_, "a map");
  std::pair entry(pair.item(0), pair.item(1));
  if (pair.owner) entry.first.owner = entry.second.owner = pair.owner;
  return entry;
}

}  // namespace streammill::record
