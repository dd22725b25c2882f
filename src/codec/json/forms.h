#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <string_view>

#include "base/memory.h"

/// How single values are spelled, in JSON and wherever else they are shown as text.
namespace streammill::forms {

template <std::integral Integer>
void append_integer(Integer number, Bytes& out) {
  constexpr std::size_t longest = 20;
  char* begin = out.extend(longest);
  const char* end = std::to_chars(begin, begin + longest, number).ptr;
  out.truncate(out.size() - longest + static_cast<std::size_t>(end - begin));
}

/// The fewest digits that read back exactly, with a point or an exponent: 450.0, 1e+30.
/// Otherwise NaN, Infinity or -Infinity.
void append_float(double number, Bytes& out);
void append_float(float number, Bytes& out);

/// JSON has no such numbers: NaN becomes null, and the infinities become strings.
void append_non_finite_json(double number, Bytes& out);

/// `unscaled` is an integer's sign and digits. Never an exponent: 12.50.
void append_decimal(std::string_view unscaled, int scale, Bytes& out);

/// A count of seconds, or of their thousandths (3 digits), millionths (6) or billionths (9).
struct Ticks {
  std::int64_t count = 0;
  int digits = 0;
};

void append_date(std::int64_t days, Bytes& out);                     // 2026-08-09
void append_time_of_day(Ticks time, Bytes& out);                     // 07:12:00.000
void append_date_time(Ticks time, Bytes& out);                       // 2026-08-09T07:12:00.000
void append_duration(Ticks length, Bytes& out);                      // PT90.500S
void append_interval(int months, int days, Ticks rest, Bytes& out);  // P1M2DT3.000S

void append_base64(std::string_view bytes, Bytes& out);
void append_uuid(std::string_view sixteen_bytes, Bytes& out);

/// In quotes, with an escape for whatever could drive a terminal. Throws if it is not UTF-8.
void append_json_string(std::string_view text, Bytes& out);

/// Makes a string of the JSON value that was appended from `start` on, unless it is one.
void quote_as_name(std::size_t start, Bytes& out);

/// How many of the first bytes stand in a JSON string as they are, going by ASCII alone.
std::size_t plain_run(std::string_view text);

/// Appends the first character, escaped if need be, and returns its size: 0 if it is not UTF-8.
std::size_t append_json_character(std::string_view text, Bytes& out);

}  // namespace streammill::forms
