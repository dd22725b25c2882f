// The only file that includes CLI11, which is slow to compile.
#include "cli/parse.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/text.h"

namespace streammill::cli {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

void describe(CLI::App& app, const Command& command) {
  app.set_help_flag();
  app.allow_extras();
  for (const Positional& positional : command.positionals) app.add_option(positional.name);
  for (const Option& option : command.options) {
    const std::string names = option.alias.empty() ? option.name : option.alias + "," + option.name;
    if (option.value.empty()) {
      app.add_flag(names)->disable_flag_override();
    } else {
      app.add_option(names)->type_name(option.value)->take_all();
    }
  }
}

// Values are never repeated back, since one typed in the wrong place may be a password.
void refuse_extras(const Command& command, const std::vector<std::string>& extras) {
  std::vector<std::string> known;
  known.reserve(command.options.size());
  for (const Option& option : command.options) known.push_back(option.name);
  for (const std::string& extra : extras) {
    if (extra.starts_with("\u2013") || extra.starts_with("\u2014")) {
      refuse("an option begins with a long dash, as word processors write it. Type two hyphens.");
    }
    if (!extra.starts_with('-') || extra == "-" || extra == "--") continue;
    const std::string name = extra.substr(0, extra.starts_with("--") ? extra.find('=') : 2);
    refuse(fmt("there is no option {}.{}", in_quotes(name), did_you_mean(name, known)));
  }
  if (std::ranges::any_of(extras, [](const std::string& extra) { return extra != "--"; })) {
    refuse("too many arguments. Put quotes around a value that has spaces.");
  }
}

/// Spells a value as the option does, if it is one of its choices, as in "fail|skip".
void respell_choice(const Option& option, std::string& value) {
  const std::string plain = lower_case(trim(value));
  if (std::ranges::count(split(option.value, '|'), plain) > 0) value = plain;
}

}  // namespace

Invocation::Values parse_arguments(const Command& command, std::span<const std::string> words) {
  CLI::App app;
  describe(app, command);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    refuse(fmt("{}.", error.what()));
  }
  refuse_extras(command, app.remaining());

  Invocation::Values values;
  for (const Positional& positional : command.positionals) {
    values[positional.name] = app.get_option(positional.name)->results();
    if (positional.required && values[positional.name].empty()) {
      refuse(fmt("{} is missing.", positional.name));
    }
  }
  for (const Option& option : command.options) {
    values[option.name] = app.get_option(option.name)->results();
    for (std::string& value : values[option.name]) respell_choice(option, value);
    if (!option.repeatable && !option.value.empty() && values[option.name].size() > 1) {
      refuse(fmt("{} is given more than once.", option.name));
    }
  }
  return values;
}

}  // namespace streammill::cli
