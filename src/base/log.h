#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace streammill {

enum class LogLevel : std::uint8_t { info, warning, error };
enum class LogFormat : std::uint8_t { text, json };

std::string_view name_of(LogLevel level);
std::string_view name_of(LogFormat format);
std::optional<LogLevel> log_level_named(std::string_view name);

/// `given`, else what STREAMMILL_LOG_FORMAT says, else text. Throws invalid_argument.
LogFormat choose_log_format(const std::optional<std::string>& given);

struct LogEntry {
  TimePoint time = wall_clock_now();
  LogLevel level = LogLevel::info;
  /// The pipeline or job that it is about, or empty.
  std::string source;
  /// Printed by a user's program, so it may say anything.
  bool is_output = false;
  std::string message;

  /// With its line end. No message can make it look like two entries, or drive a terminal.
  [[nodiscard]] std::string line(LogFormat format) const;
  /// Reads a line of JSON back. Nothing if it is no entry.
  static std::optional<LogEntry> parse(std::string_view line);
};

/// Hears a sentence.
using Say = std::function<void(LogLevel, const std::string&)>;

/// Gives this process a log, on standard error unless `descriptor` says otherwise.
void start_log(LogFormat format, std::optional<int> descriptor = {});
/// Nothing before start_log().
std::optional<LogFormat> log_format();

/// Thread-safe. An entry that cannot be written is lost, rather than stop the work.
void write_log(const LogEntry& entry);

}  // namespace streammill
