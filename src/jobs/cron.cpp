#include "jobs/cron.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace streammill::jobs {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

struct Field {
  std::string_view noun;
  unsigned low = 0;
  unsigned high = 0;
  /// From `low` on.
  std::string_view names;
};

constexpr Field minute_field{.noun = "minute", .high = 59};
constexpr Field hour_field{.noun = "hour", .high = 23};
constexpr Field day_field{.noun = "day of the month", .low = 1, .high = 31};
constexpr Field month_field{.noun = "month",
                            .low = 1,
                            .high = 12,
                            .names =
                                "january february march april may june july august september "
                                "october november december"};
constexpr Field weekday_field{.noun = "day of the week",
                              .high = 7,
                              .names = "sunday monday tuesday wednesday thursday friday saturday"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> shorthands{{
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
}};

/// The 29th of February has fallen on every weekday by then.
constexpr chrono::days longest_wait{41 * 366};

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

std::optional<unsigned> small_number(const std::string& text) {
  if (text.empty() || text.size() > 4 || text.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  return std::stoul(text);
}

unsigned value_of(const std::string& text, const Field& field) {
  if (const auto number = small_number(text); number >= field.low && number <= field.high) {
    return *number;
  }
  unsigned value = field.low;
  for (const std::string& name : split(field.names, ' ')) {
    if (text.size() >= 3 && name.starts_with(text)) return value;
    ++value;
  }
  refuse(fmt("{} is not a {}. Write {} to {}{}, or *, a range, a list or a step such as */5.",
             in_quotes(text), field.noun, field.low, field.high,
             field.names.empty() ? "" : fmt(", a name such as {}", field.names.substr(0, 3))));
}

unsigned step_of(const std::string& text, const Field& field) {
  const auto step = small_number(text);
  if (step > 0U && step <= field.high - field.low + 1) return *step;
  refuse(fmt("a step for the {} is from 1 to {}, not {}. For other intervals, use --every.",
             field.noun, field.high - field.low + 1, in_quotes(text)));
}

std::pair<unsigned, unsigned> range_of(const std::string& text, const Field& field, bool stepped) {
  if (text == "*") return {field.low, field.high};
  const std::size_t dash = text.find('-');
  const unsigned first = value_of(text.substr(0, dash), field);
  if (dash == std::string::npos) return {first, stepped ? field.high : first};
  const unsigned last = value_of(text.substr(dash + 1), field);
  // Sunday is both 0 and 7.
  if (last == 0 && first > 0 && field.noun == weekday_field.noun) return {first, field.high};
  if (last < first) {
    refuse(fmt("the range {} runs backwards. Write it as two, as in 22-23,0-5.", in_quotes(text)));
  }
  return {first, last};
}

std::bitset<64> values_of(const std::string& text, const Field& field) {
  std::bitset<64> values;
  for (const std::string& item : split(text, ',')) {
    const std::size_t slash = item.find('/');
    const bool stepped = slash != std::string::npos;
    const unsigned step = stepped ? step_of(item.substr(slash + 1), field) : 1;
    const auto [first, last] = range_of(item.substr(0, slash), field, stepped);
    for (unsigned value = first; value <= last; value += step) values.set(value);
  }
  return values;
}

std::vector<std::string> fields_in(std::string_view expression) {
  std::string text = lower_case(trim(expression));
  for (const auto& [name, meaning] : shorthands) {
    if (text == name) text = meaning;
  }
  std::ranges::replace(text, '\t', ' ');
  std::vector<std::string> fields = split(text, ' ');
  std::erase(fields, "");
  if (fields.size() != 5) {
    refuse(
        fmt("{} is not a cron expression. Give minute, hour, day, month and weekday in quotes, as "
            "in \"30 2 * * mon-fri\", or @hourly, @daily, @weekly, @monthly or @yearly.",
            in_quotes(expression)));
  }
  return fields;
}

const chrono::time_zone* zone_named(std::string_view wanted) {
  const chrono::tzdb& database = chrono::get_tzdb();
  try {
    return database.locate_zone(wanted);
  } catch (const std::runtime_error&) {
    const std::string lowered = lower_case(trim(wanted));
    const auto lowered_name = [](const auto& each) { return lower_case(each.name()); };
    const auto zone_found = std::ranges::find(database.zones, lowered, lowered_name);
    if (zone_found != database.zones.end()) return &*zone_found;
    const auto link = std::ranges::find(database.links, lowered, lowered_name);
    if (link != database.links.end()) return database.locate_zone(link->name());
    std::vector<std::string> names;
    names.reserve(database.zones.size());
    for (const chrono::time_zone& zone : database.zones) names.emplace_back(zone.name());
    refuse(fmt("there is no time zone {}.{} Write one like Europe/Berlin or UTC.",
               in_quotes(wanted), did_you_mean(wanted, names)));
  }
}

}  // namespace

Cron::Cron(std::string_view expression, std::string_view zone) : zone_(zone_named(zone)) {
  const std::vector<std::string> fields = fields_in(expression);
  minutes_ = values_of(fields[0], minute_field);
  hours_ = values_of(fields[1], hour_field);
  days_ = values_of(fields[2], day_field);
  months_ = values_of(fields[3], month_field);
  weekdays_ = values_of(fields[4], weekday_field);
  if (weekdays_[7]) weekdays_.set(0);
  either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  if (!first_from(chrono::local_seconds())) {
    refuse(fmt("{} names a date that never comes. Check its day and its month.",
               in_quotes(expression)));
  }
}

TimePoint Cron::after(TimePoint time) const {
  // Each turn looks at one stretch of time in which the zone's offset stays the same.
  for (auto from = chrono::floor<chrono::seconds>(time) + 1s;;) {
    const chrono::sys_info stretch = zone_->get_info(from);
    chrono::sys_seconds start = from + stretch.offset;
    if (hours_.count() < 24 && stretch.begin > from - 24h) {
      const auto left_off = stretch.begin + zone_->get_info(stretch.begin - 1s).offset;
      start = from == stretch.begin ? left_off : std::max(start, left_off);
    }
    const auto local = first_from(chrono::local_seconds(start.time_since_epoch())).value();
    const chrono::sys_seconds found(local.time_since_epoch() - stretch.offset);
    if (found < stretch.end) return std::max(found, from);
    from = stretch.end;
  }
}

bool Cron::falls_on(chrono::local_days day) const {
  const chrono::year_month_day date(day);
  const bool by_date = days_[static_cast<unsigned>(date.day())];
  const bool by_weekday = weekdays_[chrono::weekday(day).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

std::optional<chrono::local_seconds> Cron::first_from(chrono::local_seconds start) const {
  const chrono::local_days today = chrono::floor<chrono::days>(start);
  for (chrono::local_days day = today; day < today + longest_wait; day += chrono::days(1)) {
    if (!falls_on(day)) continue;
    for (unsigned minute = 0; minute < 24 * 60; ++minute) {
      const chrono::local_seconds time = day + chrono::minutes(minute);
      if (hours_[minute / 60] && minutes_[minute % 60] && time >= start) return time;
    }
  }
  return std::nullopt;
}

}  // namespace streammill::jobs
