#include "codec/record/iso_time.h"

#include <chrono>

#include "codec/record/exact.h"

namespace streammill::record {
namespace {

using Kind = Value::Kind;

/// After a fault it goes on giving numbers, and `finished` is false.
class TimeText {
 public:
  explicit TimeText(std::string_view text) : rest_(text) {}

  bool take(std::string_view any_of) {
    if (rest_.empty() || any_of.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void expect(std::string_view any_of) { require(take(any_of)); }
  [[nodiscard]] bool finished() const { return valid_ && rest_.empty(); }

  Int128 date() {
    const bool negative = take("-");
    const bool is_long = negative || take("+");
    const Int128 year = number(4, is_long ? 12 : 4) * (negative ? -1 : 1);
    expect("-");
    const int month = two_digits(12);
    expect("-");
    // The calendar repeats every 400 years, which brings any date within std::chrono's range.
    const auto day = std::chrono::year(static_cast<int>(year % 400)) / month / two_digits(31);
    require(day.ok());
    return (std::chrono::sys_days(day).time_since_epoch().count() + (year / 400 * 146'097)) *
           nanoseconds_a_day;
  }

  Int128 time_of_day() {
    Int128 seconds = two_digits(23) * 3600;
    expect(":");
    seconds += two_digits(59) * 60;
    if (!take(":")) return seconds * nanoseconds_a_second;
    seconds += two_digits(59);
    return (seconds * nanoseconds_a_second) + fraction();
  }

  /// Gives whether there was a zone, and takes its offset from `nanoseconds`.
  bool zone(Int128& nanoseconds) {
    const bool behind = take("-");
    if (!behind && !take("+")) return take("Zz");
    Int128 minutes = two_digits(23) * 60;
    if (take(":") || !rest_.empty()) minutes += two_digits(59);
    nanoseconds += minutes * 60 * nanoseconds_a_second * (behind ? 1 : -1);
    return true;
  }

  Int128 seconds() {
    const Int128 whole = number(1, 19) * nanoseconds_a_second;
    return whole + fraction();
  }

 private:
  void require(bool condition) { valid_ = valid_ && condition; }

  Int128 number(std::size_t fewest, std::size_t most) {
    const std::string_view run =
        rest_.substr(0, std::min(most, rest_.find_first_not_of("0123456789")));
    require(run.size() >= fewest);
    rest_.remove_prefix(run.size());
    Int128 total = 0;
    for (const char digit : run) total = (total * 10) + (digit - '0');
    return total;
  }

  int two_digits(int highest) {
    const auto value = static_cast<int>(number(2, 2));
    require(value <= highest);
    return value;
  }

  Int128 fraction() {
    if (!take(".")) return 0;
    const std::size_t before = rest_.size();
    const Int128 digits = number(1, 9);
    return digits * power_of_ten(9 - static_cast<int>(before - rest_.size()));
  }

  std::string_view rest_;
  bool valid_ = true;
};

}  // namespace

Value parse_iso_time(std::string_view text) {
  TimeText in(text);
  Value time;
  if (text.starts_with('P') || text.starts_with("-P")) {
    const int sign = in.take("-") ? -1 : 1;
    in.expect("P");
    in.expect("T");
    time = {.kind = Kind::duration, .number = sign * in.seconds()};
    in.expect("S");
  } else if (text.find(':') == 2) {
    time = {.kind = Kind::time, .number = in.time_of_day()};
  } else {
    time = {.kind = Kind::date, .number = in.date()};
    if (in.take("Tt ")) {
      time.kind = Kind::timestamp;
      time.number += in.time_of_day();
      time.zoned = in.zone(time.number);
    }
  }
  return in.finished() ? time : Value{};
}

}  // namespace streammill::record
