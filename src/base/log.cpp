#include "base/log.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

constexpr auto level_names = std::to_array<std::string_view>({"info", "warning", "error"});
constexpr const char* format_variable = "STREAMMILL_LOG_FORMAT";

struct Log {
  std::mutex mutex;
  std::optional<LogFormat> format;
  int descriptor = STDERR_FILENO;
};

Log& process_log() {
  static constinit Log instance;
  return instance;
}

std::string as_text(const LogEntry& entry) {
  std::string line = fmt("{} {}: ", format_time(entry.time), name_of(entry.level));
  if (!entry.source.empty()) line += printable(entry.source) + ": ";
  if (entry.is_output) line += "| ";
  std::vector<std::string> parts = split(entry.message, '\n');
  for (std::string& part : parts) part = printable(part);
  // Not an indent alone, which some collectors strip.
  return line + join(parts, "\n  | ") + "\n";
}

std::string as_json(const LogEntry& entry) {
  nlohmann::ordered_json object{{"time", format_time(entry.time)}, {"level", name_of(entry.level)}};
  if (!entry.source.empty()) object["source"] = entry.source;
  if (entry.is_output) object["output"] = true;
  object["message"] = entry.message;
  return object.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string_view name_of(LogLevel level) { return level_names.at(static_cast<std::size_t>(level)); }

std::string_view name_of(LogFormat format) { return format == LogFormat::json ? "json" : "text"; }

std::optional<LogLevel> log_level_named(std::string_view name) {
  const auto* found = std::ranges::find(level_names, name);
  if (found == level_names.end()) return std::nullopt;
  return static_cast<LogLevel>(found - level_names.begin());
}

LogFormat choose_log_format(const std::optional<std::string>& given) {
  const char* variable = std::getenv(format_variable);
  const std::string name = lower_case(trim(given.value_or(variable ? variable : "")));
  if (name == "json") return LogFormat::json;
  if (name == "text" || (name.empty() && !given)) return LogFormat::text;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} takes text or json, not {}.", given ? "--log-format" : format_variable,
                  in_quotes(name)));
}

std::string LogEntry::line(LogFormat format) const {
  return format == LogFormat::json ? as_json(*this) : as_text(*this);
}

std::optional<LogEntry> LogEntry::parse(std::string_view line) {
  try {
    const auto object = nlohmann::json::parse(line);
    return LogEntry{.time = parse_time(object.at("time").get<std::string>(), {}),
                    .level = log_level_named(object.at("level").get<std::string>()).value(),
                    .source = object.value("source", ""),
                    .is_output = object.value("output", false),
                    .message = object.at("message").get<std::string>()};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void start_log(LogFormat format, std::optional<int> descriptor) {
  Log& log = process_log();
  const std::scoped_lock lock(log.mutex);
  log.format = format;
  log.descriptor = descriptor.value_or(STDERR_FILENO);
}

std::optional<LogFormat> log_format() {
  const std::scoped_lock lock(process_log().mutex);
  return process_log().format;
}

void write_log(const LogEntry& entry) {
  Log& log = process_log();
  const std::scoped_lock lock(log.mutex);
  const std::string line = entry.line(log.format.value_or(LogFormat::text));
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(log.descriptor, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = log.descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace streammill
