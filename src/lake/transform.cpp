#include "lake/transform.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>

#include "base/numbers.h"
#include "base/text.h"
#include "base/utf8.h"
#include "codec/record/decimal.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using Kind = Transform::Kind;
using record::Int128;

constexpr auto names = std::to_array<std::string_view>(
    {"identity", "year", "month", "day", "hour", "bucket", "truncate", "void"});

constexpr std::int64_t micros_an_hour = 3'600'000'000;

bool has_size(Kind kind) { return kind == Kind::bucket || kind == Kind::truncate; }

template <class Number>
Number floor_divide(Number number, Number divisor) {
  return (number / divisor) - (number % divisor < 0 ? 1 : 0);
}

std::int64_t months_since_1970(std::int64_t days) {
  // The calendar repeats every 400 years, and the standard library's ends at the year 32767.
  constexpr std::int64_t days_an_era = 146'097;
  const std::int64_t eras = floor_divide(days, days_an_era);
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days - (eras * days_an_era)))};
  const std::int64_t years = (eras * 400) + static_cast<int>(date.year()) - 1970;
  return (years * 12) + static_cast<unsigned>(date.month()) - 1;
}

std::int64_t period_of(Kind kind, std::int64_t time, bool is_date) {
  if (kind == Kind::hour) return floor_divide(time, micros_an_hour);
  const std::int64_t days = is_date ? time : floor_divide(time, 24 * micros_an_hour);
  if (kind == Kind::day) return days;
  const std::int64_t months = months_since_1970(days);
  return kind == Kind::month ? months : floor_divide<std::int64_t>(months, 12);
}

std::int32_t bucket_of(const std::string& value, arrow::Type::type type, int buckets) {
  const bool is_narrow = type == arrow::Type::INT32 || type == arrow::Type::DATE32;
  return (murmur3(is_narrow ? number_value(*as_integer(value)) : value) & INT32_MAX) % buckets;
}

std::string truncated(const std::string& value, arrow::Type::type type, int width) {
  if (type == arrow::Type::STRING) return std::string(first_characters(value, width));
  if (type == arrow::Type::BINARY) return value.substr(0, static_cast<std::size_t>(width));
  const bool is_decimal = type == arrow::Type::DECIMAL128;
  const Int128 number = is_decimal ? *record::from_twos_complement(value) : *as_integer(value);
  const Int128 floor = floor_divide<Int128>(number, width) * width;
  // The least integers wrap around, as they do in Java.
  return is_decimal ? decimal_value(floor) : number_value(floor).substr(0, value.size());
}

}  // namespace

std::optional<Transform> Transform::parse(std::string_view text) {
  const std::size_t bracket = std::min(text.find('['), text.size());
  const auto index = std::ranges::find(names, lower_case(text.substr(0, bracket))) - names.begin();
  if (index == std::ssize(names)) return std::nullopt;
  Transform transform{.kind = static_cast<Kind>(index)};
  if (!has_size(transform.kind)) {
    return bracket == text.size() ? std::optional(transform) : std::nullopt;
  }
  if (bracket == text.size() || !text.ends_with(']')) return std::nullopt;
  transform.size = to_number<int>(text.substr(bracket + 1, text.size() - bracket - 2)).value_or(0);
  return transform.size > 0 ? std::optional(transform) : std::nullopt;
}

std::string_view Transform::name() const { return names.at(static_cast<std::size_t>(kind)); }

std::string Transform::text() const {
  return has_size(kind) ? fmt("{}[{}]", name(), size) : std::string(name());
}

bool Transform::takes(const arrow::DataType& source) const {
  const arrow::Type::type type = source.id();
  if (kind == Kind::none) return true;
  if (arrow::is_nested(type)) return false;
  switch (kind) {
    case Kind::year:
    case Kind::month:
    case Kind::day:
      return type == arrow::Type::DATE32 || type == arrow::Type::TIMESTAMP;
    case Kind::hour:
      return type == arrow::Type::TIMESTAMP;
    case Kind::bucket:
      return type != arrow::Type::BOOL && !arrow::is_floating(type);
    case Kind::truncate:
      return arrow::is_integer(type) || arrow::is_decimal(type) || arrow::is_binary_like(type);
    default:
      return true;
  }
}

bool Transform::keeps_type() const {
  return kind == Kind::identity || kind == Kind::truncate || kind == Kind::none;
}

std::optional<std::string> Transform::apply(std::optional<std::string> value,
                                            const arrow::DataType& source) const {
  if (!value || kind == Kind::none) return std::nullopt;
  if (kind == Kind::identity) return value;
  if (kind == Kind::truncate) return truncated(*value, source.id(), size);
  if (kind == Kind::bucket) return number_value(bucket_of(*value, source.id(), size));
  return number_value(static_cast<std::int32_t>(
      period_of(kind, *as_integer(*value), source.id() == arrow::Type::DATE32)));
}

std::int32_t murmur3(std::string_view bytes) {
  const auto scrambled = [](std::string_view part) {
    std::uint32_t word = 0;
    std::memcpy(&word, std::to_address(part.begin()), part.size());
    return std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
  };
  const auto size = static_cast<std::uint32_t>(bytes.size());
  std::uint32_t hash = 0;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    hash = (std::rotl(hash ^ scrambled(bytes.substr(0, 4)), 13) * 5) + 0xe6546b64U;
  }
  if (!bytes.empty()) hash ^= scrambled(bytes);
  hash ^= size;
  hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
  return static_cast<std::int32_t>(hash ^ (hash >> 16U));
}

std::string_view first_characters(std::string_view text, int count) {
  return text.substr(0, byte_of_character(text, static_cast<std::size_t>(count)));
}

}  // namespace streammill::lake
