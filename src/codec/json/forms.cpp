#include "codec/json/forms.h"

#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"

namespace streammill::forms {
namespace {

constexpr std::int64_t seconds_a_day = 86'400;
constexpr std::string_view hex_digits = "0123456789abcdef";

void append_padded(std::uint64_t number, int width, Bytes& out) {
  char* begin = out.extend(static_cast<std::size_t>(width));
  for (char* at = begin + width; at != begin; number /= 10) {
    *--at = static_cast<char>('0' + (number % 10));
  }
}

void append_two_digits(unsigned number, Bytes& out) {
  out.push(
      std::array{static_cast<char>('0' + (number / 10)), static_cast<char>('0' + (number % 10))});
}

void append_hex(unsigned byte, Bytes& out) {
  out.push(hex_digits[(byte >> 4U) & 0xFU]);
  out.push(hex_digits[byte & 0xFU]);
}

/// Prices and the like need no search: up to 15 digits that read back exactly are the fewest.
bool append_short_fraction(double number, Bytes& out) {
  constexpr std::uint64_t scale = 10'000;
  const double size = std::abs(number);
  if (!(size < 1e11)) return false;
  const auto scaled = static_cast<std::uint64_t>(std::lrint(size * scale));
  if (static_cast<double>(scaled) / scale != size) return false;
  if (std::signbit(number)) out.push('-');
  append_integer(scaled / scale, out);
  out.push('.');
  const auto fraction = static_cast<unsigned>(scaled % scale);
  append_two_digits(fraction / 100, out);
  append_two_digits(fraction % 100, out);
  const auto ends_in_zeros = [fraction](unsigned unit) { return fraction % unit == 0 ? 1U : 0U; };
  out.truncate(out.size() - ends_in_zeros(10) - ends_in_zeros(100) - ends_in_zeros(1000));
  return true;
}

template <class Float>
void append_shortest(Float number, Bytes& out) {
  if (std::isnan(number)) {
    out.append("NaN");
  } else if (std::isinf(number)) {
    out.append(number < 0 ? "-Infinity" : "Infinity");
  } else {
    const bool fixed = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
    std::array<char, 32> digits{};
    const auto style = fixed ? std::chars_format::fixed : std::chars_format::scientific;
    const std::string_view text(digits.data(),
                                std::to_chars(digits.begin(), digits.end(), number, style).ptr);
    out.append(text);
    if (fixed && text.find('.') == std::string_view::npos) out.append(".0");
  }
}

struct Division {
  std::int64_t whole = 0;
  std::int64_t rest = 0;  // never negative
};

Division divide(std::int64_t number, std::int64_t divisor) {
  const Division result{.whole = number / divisor, .rest = number % divisor};
  if (result.rest >= 0) return result;
  return {.whole = result.whole - 1, .rest = result.rest + divisor};
}

std::int64_t ticks_a_second(Ticks ticks) {
  constexpr std::array<std::int64_t, 4> by_unit{1, 1'000, 1'000'000, 1'000'000'000};
  return by_unit.at(static_cast<std::size_t>(ticks.digits / 3));
}

void append_fraction(std::uint64_t fraction, int digits, Bytes& out) {
  if (digits == 0) return;
  out.push('.');
  append_padded(fraction, digits, out);
}

void append_unsigned_seconds(Ticks length, Bytes& out) {
  const auto bits = static_cast<std::uint64_t>(length.count);
  const std::uint64_t size = length.count < 0 ? 0 - bits : bits;
  const auto unit = static_cast<std::uint64_t>(ticks_a_second(length));
  append_integer(size / unit, out);
  append_fraction(size % unit, length.digits, out);
  out.push('S');
}

bool is_plain(unsigned char byte) {
  return byte >= 0x20 && byte < 0x7F && byte != '"' && byte != '\\';
}

/// Has the top bit set in the first byte that is not plain, and in none before it.
std::uint64_t special_bytes(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const std::uint64_t control = word - (ones * 0x20);
  const std::uint64_t quote = (word ^ (ones * '"')) - ones;
  const std::uint64_t backslash = (word ^ (ones * '\\')) - ones;
  return (control | quote | backslash | (word + ones) | word) & (ones * 0x80);
}

template <class Word>
Word copy_word(const char* from, char* to) {
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  std::memcpy(to, &word, sizeof word);
  return word;
}

/// Copies and checks in one pass. Words overlap at the end, so that no byte takes a turn alone.
bool copy_if_plain(std::string_view text, char* to) {
  const char* from = std::to_address(text.begin());
  const std::size_t size = text.size();
  if (size >= 8) {
    std::uint64_t special = special_bytes(copy_word<std::uint64_t>(from + size - 8, to + size - 8));
    for (std::size_t at = 0; at + 8 < size; at += 8) {
      special |= special_bytes(copy_word<std::uint64_t>(from + at, to + at));
    }
    return special == 0;
  }
  if (size >= 4) {
    const std::uint64_t last = copy_word<std::uint32_t>(from + size - 4, to + size - 4);
    return special_bytes((last << 32U) | copy_word<std::uint32_t>(from, to)) == 0;
  }
  bool plain = true;
  for (const char letter : text) {
    *to++ = letter;
    plain = plain && is_plain(static_cast<unsigned char>(letter));
  }
  return plain;
}

}  // namespace

void append_float(double number, Bytes& out) {
  if (!append_short_fraction(number, out)) append_shortest(number, out);
}

void append_float(float number, Bytes& out) { append_shortest(number, out); }

void append_non_finite_json(double number, Bytes& out) {
  if (std::isnan(number)) {
    out.append("null");
  } else {
    out.append(number < 0 ? R"("-Infinity")" : R"("Infinity")");
  }
}

void append_decimal(std::string_view unscaled, int scale, Bytes& out) {
  if (unscaled.starts_with('-')) {
    out.push('-');
    unscaled.remove_prefix(1);
  }
  const auto places = static_cast<std::size_t>(std::abs(scale));
  if (scale <= 0) {
    out.append(unscaled);
    if (unscaled != "0") out.fill(places, '0');
  } else if (unscaled.size() <= places) {
    out.append("0.");
    out.fill(places - unscaled.size(), '0');
    out.append(unscaled);
  } else {
    out.append(unscaled.substr(0, unscaled.size() - places));
    out.push('.');
    out.append(unscaled.substr(unscaled.size() - places));
  }
}

void append_date(std::int64_t days, Bytes& out) {
  // The calendar repeats every 400 years, which brings any date within std::chrono's range.
  const Division cycles = divide(days, 146'097);
  const std::chrono::year_month_day date(std::chrono::sys_days(std::chrono::days(cycles.rest)));
  const std::int64_t year = (cycles.whole * 400) + static_cast<int>(date.year());
  if (year >= 0 && year <= 9999) {
    append_padded(static_cast<std::uint64_t>(year), 4, out);
  } else {
    out.append(fmt("{:+07}", year));
  }
  out.push('-');
  append_padded(static_cast<unsigned>(date.month()), 2, out);
  out.push('-');
  append_padded(static_cast<unsigned>(date.day()), 2, out);
}

void append_time_of_day(Ticks time, Bytes& out) {
  // MySQL's times may be negative, and hundreds of hours long.
  if (time.count < 0 && time.count != INT64_MIN) {
    out.push('-');
    time.count = -time.count;
  }
  const Division split = divide(time.count, ticks_a_second(time));
  const auto seconds = static_cast<std::uint64_t>(split.whole);
  if (seconds / 3600 >= 100) append_integer(seconds / 3600 / 100, out);
  append_padded(seconds / 3600, 2, out);
  out.push(':');
  append_padded(seconds / 60 % 60, 2, out);
  out.push(':');
  append_padded(seconds % 60, 2, out);
  append_fraction(static_cast<std::uint64_t>(split.rest), time.digits, out);
}

void append_date_time(Ticks time, Bytes& out) {
  const Division days = divide(time.count, seconds_a_day * ticks_a_second(time));
  append_date(days.whole, out);
  out.push('T');
  append_time_of_day({.count = days.rest, .digits = time.digits}, out);
}

void append_duration(Ticks length, Bytes& out) {
  out.append(length.count < 0 ? "-PT" : "PT");
  append_unsigned_seconds(length, out);
}

void append_interval(int months, int days, Ticks rest, Bytes& out) {
  out.push('P');
  append_integer(months, out);
  out.push('M');
  append_integer(days, out);
  out.append(rest.count < 0 ? "DT-" : "DT");
  append_unsigned_seconds(rest, out);
}

void append_base64(std::string_view bytes, Bytes& out) { out.append(to_base64(bytes)); }

void append_uuid(std::string_view sixteen_bytes, Bytes& out) {
  for (std::size_t i = 0; i < sixteen_bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) out.push('-');
    append_hex(static_cast<unsigned char>(sixteen_bytes[i]), out);
  }
}

std::size_t plain_run(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  std::size_t size = 0;
  for (std::uint64_t word = 0; size + sizeof word <= text.size(); size += sizeof word) {
    std::memcpy(&word, &text[size], sizeof word);
    if (const std::uint64_t special = special_bytes(word); special != 0) {
      return size + static_cast<std::size_t>(std::countr_zero(special) / 8);
    }
  }
  while (size < text.size() && is_plain(static_cast<unsigned char>(text[size]))) ++size;
  return size;
}

std::size_t append_json_character(std::string_view text, Bytes& out) {
  constexpr std::string_view named = "\"\\\n\r\t";
  constexpr std::string_view names = "\"\\nrt";
  const CodePoint point = first_code_point(text);
  if (const std::size_t index = named.find(text.front()); index != std::string_view::npos) {
    out.push('\\');
    out.push(names[index]);
  } else if (point.size > 0 && drives_terminal(point.value)) {
    out.append("\\u");
    append_hex(point.value >> 8U, out);
    append_hex(point.value, out);
  } else {
    out.append(text.substr(0, point.size));
  }
  return point.size;
}

void append_json_string(std::string_view text, Bytes& out) {
  char* begin = out.extend(text.size() + 2);
  begin[0] = begin[text.size() + 1] = '"';
  if (copy_if_plain(text, begin + 1)) return;
  out.truncate(out.size() - text.size() - 1);
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t size = plain_run(rest);
    out.append(rest.substr(0, size));
    if (size == 0) size = append_json_character(rest, out);
    if (size == 0) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the text {} is not UTF-8. Give its column a binary type.", in_quotes(text)));
    }
    rest.remove_prefix(size);
  }
  out.push('"');
}

void quote_as_name(std::size_t start, Bytes& out) {
  if (out.view()[start] == '"') return;
  const std::string spelled(out.view().substr(start));
  out.truncate(start);
  append_json_string(spelled, out);
}

}  // namespace streammill::forms
