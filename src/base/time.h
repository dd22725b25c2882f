#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace streammill {

using Duration = std::chrono::milliseconds;
using TimePoint = std::chrono::sys_time<Duration>;

TimePoint wall_clock_now();

/// Reads "500ms", "90s", "10m", "1.5h", "1h30m", "2 days". Throws on anything else.
Duration parse_duration(std::string_view text);

/// Reads a duration (that long before `now`), "now", an ISO 8601 date or time (UTC unless it
/// gives an offset), or milliseconds since 1970. Throws on anything else.
TimePoint parse_time(std::string_view text, TimePoint now);

std::string format_duration(Duration duration);  // 250 ms, 4.5 s
std::string format_time(TimePoint time);         // 2026-08-09T07:12:00.000Z

}  // namespace streammill
