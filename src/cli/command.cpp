#include "cli/command.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace streammill::cli {

const std::vector<std::string>& Invocation::values(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) {
    throw Error(ErrorCode::internal, fmt("this command does not describe {}.", name));
  }
  return found->second;
}

const std::string& Invocation::argument(std::string_view name) const { return values(name).at(0); }

std::optional<std::string> Invocation::value(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return values(name).back();
}

std::vector<std::string> Invocation::items(std::string_view name) const {
  std::vector<std::string> found;
  for (const std::string& list : values(name)) {
    for (const std::string& item : split(list, ',')) found.emplace_back(trim(item));
  }
  return found;
}

std::optional<std::int64_t> Invocation::integer(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return parse_integer(argument(name), name);
}

std::optional<Duration> Invocation::duration(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  const std::string text(trim(argument(name)));
  const bool bare = !text.empty() && text.find_first_not_of("0123456789.") == std::string::npos;
  try {
    return parse_duration(bare ? text + "s" : text);
  } catch (const Error& error) {
    throw Error(error.code(), fmt("{}: {}", name, error.what()));
  }
}

Call Invocation::call() const {
  const std::string timeout = timeout_option().name;
  return Call({.timeout = offers(timeout) ? duration(timeout) : std::nullopt, .stop = stop_});
}

Positional profile_positional() {
  return {.name = "PROFILE", .help = "A saved profile, or a URL such as kafka://localhost:9092"};
}

Positional topic_positional() { return {.name = "TOPIC", .help = "The topic's name"}; }

Option timeout_option() {
  return {.name = "--timeout", .value = "TIME", .help = "Give up after this long, as in 30s or 5m"};
}

std::int64_t parse_integer(std::string_view text, std::string_view name) {
  const auto number = to_number<std::int64_t>(trim(text));
  if (!number) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} takes a whole number, not {}.", name, in_quotes(text)));
  }
  return *number;
}

}  // namespace streammill::cli
