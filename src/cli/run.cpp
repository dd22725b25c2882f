#include "cli/run.h"

#include <algorithm>
#include <new>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/completion/answer.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/interrupt.h"
#include "cli/logging.h"
#include "cli/parse.h"
#include "jobs/keeper.h"
#include "sql/sandbox/child.h"

namespace streammill::cli {
namespace {

Command subcommand_named(const std::string& name, const Command& parent, const std::string& path) {
  std::vector<std::string> known;
  for (const auto describe : parent.subcommands) {
    Command command = describe();
    if (command.name == name) return command;
    known.push_back(command.name);
  }
  throw Error(ErrorCode::invalid_argument, fmt("there is no command {}.{} See '{} --help'.",
                                               in_quotes(name), did_you_mean(name, known), path));
}

bool is_help_flag(const std::string& word) { return word == "--help" || word == "-h"; }

/// A last positional whose name begins with "--" takes, as they are, all the words after that.
Invocation::Values values_in(std::span<const std::string> words, Command command) {
  if (command.positionals.empty() || !command.positionals.back().name.starts_with("--")) {
    return parse_arguments(command, words);
  }
  const std::string name = command.positionals.back().name;
  command.positionals.pop_back();
  const auto mark = std::ranges::find(words, "--");
  Invocation::Values values = parse_arguments(command, {words.begin(), mark});
  values[name].assign(mark == words.end() ? mark : mark + 1, words.end());
  return values;
}

int dispatch(std::span<const std::string> words, const std::stop_token& stop) {
  if (!words.empty() && words.front() == "--version") {
    print(fmt("streammill {}\n", version()));
    return exit_code::success;
  }
  const bool help_command = !words.empty() && words.front() == "help";
  if (help_command) words = words.subspan(1);

  Command command = root_command();
  std::string path = command.name;
  while (command.run == nullptr && !words.empty() && !is_help_flag(words.front())) {
    command = subcommand_named(words.front(), command, path);
    path += " " + command.name;
    words = words.subspan(1);
  }
  if (help_command || std::any_of(words.begin(), std::ranges::find(words, "--"), is_help_flag)) {
    print(help_text(command, path));
    return exit_code::success;
  }
  if (command.run == nullptr) {
    note(trim(help_text(command, path)));
    return exit_code::usage;
  }

  Invocation::Values values;
  try {
    values = values_in(words, command);
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt("{}\n{}\nSee '{} --help'.", error.what(), usage_line(command, path), path));
  }
  return command.run(Invocation(std::move(values), stop));
}

int fail(std::string_view message, int code) {
  tell(LogLevel::error, message);
  return code;
}

}  // namespace

int run(std::span<const std::string> words) {
  if (!words.empty() && words.front() == jobs::keeper_word) return jobs::keep(words);
  if (!words.empty() && words.front() == sql::child_word) return sql::serve_queries(words);
  if (!words.empty() && words.front() == complete_word) answer_shell(words);
  const std::stop_token stop = watch_for_interrupts();
  try {
    return dispatch(words, stop);
  } catch (const ClosedPipe&) {
    return exit_code::success;
  } catch (const Error& error) {
    if (stop.stop_requested()) return interrupted_exit_code();
    const bool misused =
        error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::invalid_query;
    return fail(error.what(), misused ? exit_code::usage : exit_code::failure);
  } catch (const std::bad_alloc&) {
    return fail("out of memory. Ask for fewer rows or columns.", exit_code::failure);
  } catch (const std::system_error& error) {
    // This is all that a thread says when it cannot start.
    const bool exhausted = error.code() == std::errc::resource_unavailable_try_again;
    return fail(
        exhausted ? "out of threads or memory. Raise `ulimit -u` or `ulimit -v`." : error.what(),
        exit_code::failure);
  } catch (const std::exception& error) {
    return fail(error.what(), exit_code::failure);
  }
}

}  // namespace streammill::cli
