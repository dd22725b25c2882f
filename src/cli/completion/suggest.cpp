#include "cli/completion/suggest.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/completion/names.h"

namespace streammill::cli {
namespace {

constexpr auto file_values = std::to_array<std::string_view>({"FILE", "PATH", "FOLDER", "EXE"});

/// How far a command line has come.
struct Line {
  Command command = root_command();
  /// The command above, as "job" is for "job run".
  std::string parent;
  std::size_t positionals = 0;
  std::string profile;
  std::vector<std::string> options;
  /// Of an option that has yet to get it.
  std::optional<std::string> awaited_value;
  bool past_options = false;

  [[nodiscard]] const Option* option(std::string_view name) const {
    const auto found = std::ranges::find_if(command.options, [&](const Option& each) {
      return each.name == name || (!each.alias.empty() && each.alias == name);
    });
    return found == command.options.end() ? nullptr : &*found;
  }

  /// False if there is no such command.
  bool descend(const std::string& name) {
    for (const auto describe : command.subcommands) {
      Command next = describe();
      if (next.name != name) continue;
      parent = command.name;
      command = std::move(next);
      return true;
    }
    return parent.empty() && name == "help";
  }

  void take(const std::string& word) {
    if (awaited_value) {
      awaited_value.reset();
    } else if (!past_options && word == "--") {
      past_options = true;
    } else if (!past_options && word.size() > 1 && word.starts_with('-')) {
      const Option* given = option(word.substr(0, word.find('=')));
      if (given == nullptr) return;
      options.push_back(given->name);
      if (!given->value.empty() && word.find('=') == std::string::npos)
        awaited_value = given->value;
    } else {
      if (next_value() == "PROFILE") profile = word;
      ++positionals;
    }
  }

  /// The name of what the next positional is, or "".
  [[nodiscard]] std::string next_value() const {
    if (positionals >= command.positionals.size()) return "";
    const std::string& name = command.positionals[positionals].name;
    if (name == "NAME") return command.name == "add" || command.name == "create" ? "" : parent;
    // An option that is another way to give it may spell its choices.
    const Option* twin = option("--" + lower_case(name));
    return twin ? twin->value : name;
  }
};

Suggestions commands_of(const Command& command) {
  Suggestions found;
  for (const auto describe : command.subcommands) {
    const Command each = describe();
    found.words.push_back({.word = each.name, .meaning = each.summary});
  }
  return found;
}

Suggestions options_of(const Line& line) {
  Suggestions found{.words = {{.word = "--help", .meaning = "Show help"}}};
  if (line.parent.empty())
    found.words.push_back({.word = "--version", .meaning = "Show the version"});
  for (const Option& option : line.command.options) {
    if (option.repeatable || std::ranges::count(line.options, option.name) == 0) {
      found.words.push_back({.word = option.name, .meaning = option.help});
    }
  }
  return found;
}

Suggestions values_of(const std::string& value, const Line& line, const std::string& lead = "") {
  Suggestions found;
  if (const auto names = names_of(lower_case(value), line.profile)) {
    for (const std::string& name : *names) found.words.push_back({.word = lead + name});
    return found;
  }
  for (const std::string& part : split(value, '|')) {
    found.files = found.files || std::ranges::count(file_values, part) > 0;
    if (!part.empty() && part.front() >= 'a' && part.front() <= 'z') {
      found.words.push_back({.word = lead + part});
    }
  }
  return found;
}

Suggestions all_for(const Line& line, const std::string& typed) {
  if (line.awaited_value) return values_of(*line.awaited_value, line);
  if (line.past_options) return {.files = true};
  if (!typed.starts_with('-')) {
    return line.command.run == nullptr ? commands_of(line.command)
                                       : values_of(line.next_value(), line);
  }
  const std::size_t equals = typed.find('=');
  if (equals == std::string::npos) return options_of(line);
  const Option* option = line.option(typed.substr(0, equals));
  return option ? values_of(option->value, line, typed.substr(0, equals + 1)) : Suggestions{};
}

}  // namespace

Suggestions suggest(std::span<const std::string> before, const std::string& typed) {
  Line line;
  for (const std::string& word : before) {
    if (line.command.run != nullptr) {
      line.take(word);
    } else if (!line.descend(word)) {
      return {};
    }
  }
  Suggestions found = all_for(line, typed);
  // A name with control characters can be neither shown nor typed safely.
  std::erase_if(found.words, [&](const Suggestion& each) {
    return !each.word.starts_with(typed) || printable(each.word) != each.word;
  });
  return found;
}

}  // namespace streammill::cli
