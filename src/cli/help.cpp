#include "cli/help.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "cli/text_width.h"

namespace streammill::cli {
namespace {

constexpr std::size_t page_width = 80;
/// A longer term has a line to itself.
constexpr std::size_t widest_term = 26;

struct Entry {
  std::string term;
  std::string meaning;
};

std::string section(std::string_view title, const std::vector<Entry>& entries) {
  if (entries.empty()) return "";
  std::size_t width = 1;
  for (const Entry& entry : entries) {
    if (entry.term.size() <= widest_term) width = std::max(width, entry.term.size());
  }
  std::string text = fmt("\n{}:\n", title);
  for (const Entry& entry : entries) {
    const bool fits = entry.term.size() <= width;
    if (!fits) text += fmt("  {}\n", entry.term);
    text += fmt("  {:<{}}  {}", fits ? entry.term : "", width,
                wrapped(entry.meaning, width + 4, page_width));
  }
  return text;
}

std::string term_of(const Option& option) {
  const std::string term = option.alias.empty() ? option.name : option.alias + ", " + option.name;
  return option.value.empty() ? term : term + " " + option.value;
}

}  // namespace

std::string usage_line(const Command& command, const std::string& path) {
  std::string line = "Usage: " + path;
  if (command.run == nullptr) line += " COMMAND";
  std::string passed_on;
  for (const Positional& positional : command.positionals) {
    std::string& part = positional.name.starts_with("--") ? passed_on : line;
    part += positional.required ? " " + positional.name : " [" + positional.name + "]";
  }
  return line + (command.options.empty() ? "" : " [OPTIONS]") + passed_on;
}

std::string help_text(const Command& command, const std::string& path) {
  std::string text = fmt("{}.\n\n{}\n", command.summary, usage_line(command, path));
  if (!command.details.empty()) {
    text += "\n";
    for (const std::string& paragraph : split(command.details, '\n'))
      text += wrapped(paragraph, 0, page_width);
  }

  std::vector<Entry> commands;
  std::vector<Entry> arguments;
  std::vector<Entry> options;
  for (const auto describe : command.subcommands) {
    const Command subcommand = describe();
    commands.push_back({.term = subcommand.name, .meaning = subcommand.summary});
  }
  arguments.reserve(command.positionals.size());
  for (const Positional& positional : command.positionals) {
    arguments.push_back({.term = positional.name, .meaning = positional.help});
  }
  options.reserve(command.options.size() + 2);
  for (const Option& option : command.options) {
    options.push_back({.term = term_of(option), .meaning = option.help});
  }
  options.push_back({.term = "-h, --help", .meaning = "Show help; every command has its own"});
  if (path == command.name) options.push_back({.term = "--version", .meaning = "Show the version"});
  text +=
      section("Commands", commands) + section("Arguments", arguments) + section("Options", options);

  if (!command.examples.empty()) text += "\nExamples:\n";
  for (const std::string& example : command.examples) text += "  " + example + "\n";
  return text;
}

}  // namespace streammill::cli
