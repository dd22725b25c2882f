#include "base/time.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <memory>
#include <optional>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace streammill {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Removes and returns the leading run of characters from `set`.
std::string_view take_run(std::string_view& text, std::string_view set) {
  const std::string_view run = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(run.size());
  return run;
}

bool take_one(std::string_view& text, std::string_view set) {
  if (text.empty() || set.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes exactly `count` digits, or gives -1.
int take_digits(std::string_view& text, std::size_t count) {
  const std::string_view run = text.substr(0, count);
  if (run.size() < count || run.find_first_not_of(digits) != std::string_view::npos) return -1;
  text.remove_prefix(count);
  return to_number<int>(run).value_or(-1);
}

/// Takes one or two digits, or gives -1.
int take_small_number(std::string_view& text) {
  const std::string_view run = take_run(text, digits);
  return run.size() > 2 ? -1 : to_number<int>(run).value_or(-1);
}

double milliseconds_in(std::string_view unit) {
  const auto is = [unit](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, unit) != names.end();
  };
  if (is({"ms", "millisecond", "milliseconds"})) return 1;
  if (is({"s", "sec", "secs", "second", "seconds"})) return 1e3;
  if (is({"m", "min", "mins", "minute", "minutes"})) return 60e3;
  if (is({"h", "hr", "hrs", "hour", "hours"})) return 3600e3;
  if (is({"d", "day", "days"})) return 86'400e3;
  if (is({"w", "week", "weeks"})) return 604'800e3;
  return 0;
}

/// ISO 8601's "P1DT30M" as "1D30m". Before its T, an M is months.
std::string without_iso_marks(std::string_view text) {
  if (!take_one(text, "P")) return std::string(text);
  const std::size_t mark = std::min(text.find('T'), text.size());
  return std::string(text.substr(0, mark)) +
         lower_case(text.substr(std::min(mark + 1, text.size())));
}

std::optional<Duration> to_duration(std::string_view given) {
  const std::string plain = without_iso_marks(trim(given));
  std::string_view text = plain;
  if (text.empty()) return std::nullopt;
  double total = 0;
  for (bool follows_hours = false; !text.empty();) {
    const auto amount = to_number<double>(take_run(text, "0123456789."));
    take_run(text, " ");
    const std::string_view unit = take_run(text, letters);
    const double scale = milliseconds_in(lower_case(unit));
    take_run(text, " ");
    // "1M" could be a month as easily as a minute.
    if (!amount || scale == 0 || (unit == "M" && !follows_hours)) return std::nullopt;
    total += *amount * scale;
    follows_hours = scale == milliseconds_in("h");
  }
  constexpr double ten_thousand_years = 3.2e14;
  if (total > ten_thousand_years) return std::nullopt;
  return Duration(std::llround(total));
}

/// "HH:MM[:SS[.fff]]". A finer fraction rounds up, which keeps `since` and `until` exact
/// against millisecond timestamps.
std::optional<Duration> take_time_of_day(std::string_view& text) {
  const int hour = take_small_number(text);
  const int minute = take_one(text, ":") ? take_digits(text, 2) : -1;
  const int second = take_one(text, ":") ? take_digits(text, 2) : 0;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59) return {};
  std::string fraction(take_one(text, ".,") ? take_run(text, digits) : "");
  const bool finer = fraction.find_first_not_of('0', 3) != std::string::npos;
  fraction.resize(3, '0');
  return std::chrono::hours(hour) + std::chrono::minutes(minute) + std::chrono::seconds(second) +
         Duration(to_number<int>(fraction).value_or(0) + (finer ? 1 : 0));
}

std::optional<Duration> to_zone_offset(std::string_view text) {
  const std::string name = lower_case(text);
  if (name.empty() || name == "z" || name == "utc" || name == "gmt") return Duration::zero();
  const int sign = text.front() == '-' ? -1 : 1;
  if (!take_one(text, "+-")) return std::nullopt;
  const int hour = take_digits(text, 2);
  take_one(text, ":");
  const int minute = text.empty() ? 0 : take_digits(text, 2);
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || !text.empty()) return std::nullopt;
  return sign * (std::chrono::hours(hour) + std::chrono::minutes(minute));
}

std::optional<TimePoint> to_iso_time(std::string_view text) {
  const int year = take_digits(text, 4);
  const int month = take_one(text, "-/") ? take_small_number(text) : -1;
  const int day = take_one(text, "-/") ? take_small_number(text) : -1;
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  const auto time = take_one(text, "Tt ") ? take_time_of_day(text) : Duration::zero();
  const auto offset = to_zone_offset(trim(text));
  if (!date.ok() || !time || !offset) return std::nullopt;
  return std::chrono::sys_days(date) + *time - *offset;
}

/// As 202608090700 and 20260809070000 do. In milliseconds they are in 1976 and 2612.
bool spells_date_and_time(std::int64_t number) {
  const std::string text = std::to_string(number);
  if ((text.size() != 12 && text.size() != 14) || !text.starts_with("20")) return false;
  const auto part = [&](std::size_t at) { return text.substr(at, 2); };
  return to_iso_time(fmt("20{}-{}-{} {}:{}", part(2), part(4), part(6), part(8), part(10)))
      .has_value();
}

TimePoint from_epoch_milliseconds(std::int64_t number) {
  // Outside these years the number was almost surely meant in another unit.
  constexpr std::int64_t year_1973 = 100'000'000'000;
  constexpr std::int64_t year_5138 = 100'000'000'000'000;
  if (number != 0 && (number < year_1973 || number > year_5138 || spells_date_and_time(number))) {
    throw Error(ErrorCode::invalid_argument,
                fmt("a bare number is a time in milliseconds since 1970, and {} does not look "
                    "like one. Convert it, or write '10m' or '2026-08-09T07:00:00Z'.",
                    number));
  }
  return TimePoint(Duration(number));
}

}  // namespace

TimePoint wall_clock_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Duration parse_duration(std::string_view text) {
  if (const auto duration = to_duration(text)) return *duration;
  throw Error(
      ErrorCode::invalid_argument,
      fmt("{} {}. Write it like '500ms', '90s', '10m', '1h30m' or '7d'.", in_quotes(text),
          to_number<double>(trim(text)).value_or(-1) >= 0 ? "has no unit" : "is not a duration"));
}

TimePoint parse_time(std::string_view text, TimePoint now) {
  std::string_view given = trim(text);
  if (lower_case(given) == "now") return now;
  if (const auto time = to_iso_time(given)) return *time;
  if (const auto number = to_number<std::int64_t>(given)) return from_epoch_milliseconds(*number);
  if (constexpr std::string_view ago = " ago"; lower_case(given).ends_with(ago)) {
    given.remove_suffix(ago.size());
  }
  if (const auto duration = to_duration(given)) return now - *duration;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} is not a time. Write how long ago, like '10m' or '2h', or an ISO 8601 time "
                  "like '2026-08-09T07:00:00Z'.",
                  in_quotes(text)));
}

std::string format_duration(Duration duration) {
  if (duration < std::chrono::seconds(1)) return fmt("{} ms", duration.count());
  return fmt("{} s", std::round(static_cast<double>(duration.count()) / 100) / 10);
}

std::string format_time(TimePoint time) { return fmt("{:%FT%T}Z", time); }

}  // namespace streammill
