#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/call.h"

namespace streammill::cli {

/// Throwing an Error picks one of these; invalid_argument is `usage`.
namespace exit_code {
constexpr int success = 0;
constexpr int failure = 1;
constexpr int usage = 2;
}  // namespace exit_code

struct Positional {
  /// In capitals, as in PROFILE.
  std::string name;
  std::string help;
  bool required = true;
};

struct Option {
  /// With its dashes, as in --limit.
  std::string name;
  /// What help shows after the name, as in N. An option without one is a flag.
  std::string value;
  std::string help;
  bool repeatable = false;
  /// Another spelling, as in -n.
  std::string alias;
};

/// What the user typed for one command. Names are spelled as in its description.
class Invocation {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

  Invocation(Values values, std::stop_token stop)
      : values_(std::move(values)), stop_(std::move(stop)) {}

  /// A required positional.
  [[nodiscard]] const std::string& argument(std::string_view name) const;
  /// An option or an optional positional, if it was given.
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  /// Each use of a repeatable option.
  [[nodiscard]] const std::vector<std::string>& values(std::string_view name) const;
  /// Those values, each split at its commas.
  [[nodiscard]] std::vector<std::string> items(std::string_view name) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view name) const;
  /// Reads "30s", "5m", or a bare number of seconds.
  [[nodiscard]] std::optional<Duration> duration(std::string_view name) const;
  /// Whether the command has such an option at all.
  [[nodiscard]] bool offers(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] bool has(std::string_view name) const { return !values(name).empty(); }

  /// A call that Ctrl-C ends, and so does --timeout if the command has that option.
  [[nodiscard]] Call call() const;
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }

 private:
  Values values_;
  std::stop_token stop_;
};

/// A command has either `subcommands` or `run`.
struct Command {
  std::string name;
  /// One line, for lists.
  std::string summary;
  /// Further paragraphs for its own help.
  std::string details;
  /// Whole command lines.
  std::vector<std::string> examples;
  std::vector<Positional> positionals;
  std::vector<Option> options;
  /// Functions, so that only the chosen branch is described.
  std::vector<Command (*)()> subcommands;
  /// Returns the exit code, or throws an Error.
  int (*run)(const Invocation&) = nullptr;
};

/// The PROFILE that most commands begin with.
Positional profile_positional();
Positional topic_positional();
/// The --timeout that Invocation::call() obeys.
Option timeout_option();

/// Reads a whole number. `name` is the option that it came from.
std::int64_t parse_integer(std::string_view text, std::string_view name);

}  // namespace streammill::cli
