#include "jobs/program.h"

#include <array>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "jobs/files.h"
#include "jobs/python.h"

namespace streammill::jobs {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& file, std::string_view extension) {
  return lower_case(file.extension().native()) == extension;
}

/// A shell would misread such a file, and blame something else.
void refuse_windows_text(const fs::path& file, std::string_view first_line) {
  const bool has_mark = first_line.starts_with("\xef\xbb\xbf");
  if (has_mark) first_line.remove_prefix(3);
  const bool is_script = first_line.starts_with("#!") || has_extension(file, ".sh");
  if (!is_script || (!has_mark && first_line.find('\r') == std::string_view::npos)) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} has {}, which a shell cannot read. Save it as plain UTF-8 with LF line ends, "
                  "as dos2unix does.",
                  in_quotes(file.native()),
                  has_mark ? "a byte-order mark" : "carriage returns at its line ends"));
}

/// What comes before a file's own name on the command line, unless it is Python.
std::vector<std::string> runner_of(const fs::path& file) {
  std::array<char, 256> start{};
  std::ifstream(file).getline(start.data(), start.size());
  const std::string_view line = start.data();
  refuse_windows_text(file, line);
  if (access(file.c_str(), X_OK) == 0) return {};
  if (line.starts_with("#!")) {
    const std::string_view words = trim(line.substr(2));
    const std::string_view program = words.substr(0, words.find_first_of(" \t"));
    std::vector<std::string> runner{std::string(program)};
    if (program != words) runner.emplace_back(trim(words.substr(program.size())));
    return runner;
  }
  if (has_extension(file, ".sh")) return {"/bin/sh"};
  throw Error(ErrorCode::invalid_argument,
              fmt("cannot tell how to run {}. A job is a .py, .ipynb or .sh file, an executable, "
                  "or a script that begins with #!.",
                  in_quotes(file.native())));
}

}  // namespace

std::string interpreter_for(const fs::path& file, const std::string& chosen) {
  if (!chosen.empty() || has_extension(file, ".py") || has_extension(file, ".ipynb")) {
    return find_python(chosen);
  }
  return "";
}

fs::path executed_notebook(const fs::path& run_folder) { return run_folder / "notebook.ipynb"; }

std::vector<std::string> command_for(const Job::Definition& job, const fs::path& run_folder) {
  const fs::path file = find_code(job.file);
  std::vector<std::string> command;
  if (has_extension(file, ".ipynb")) {
    command = module_command(job.python, "_notebook");
    command.insert(command.end(), {"run", file, executed_notebook(run_folder)});
  } else {
    command = job.python.empty() ? runner_of(file) : std::vector{job.python};
    command.push_back(file);
  }
  command.insert(command.end(), job.arguments.begin(), job.arguments.end());
  return command;
}

void check_program(const Host& host, const Job::Definition& job, Call& call) {
  command_for(job, {});
  if (!has_extension(job.file, ".ipynb")) return;
  const ScratchFolder scratch;
  Launch launch{.command = module_command(job.python, "_notebook"),
                .folder = job.folder,
                .environment = environment_for(host.home, job.environment),
                .log = scratch.path() / "log",
                .time_limit = std::chrono::minutes(2)};
  launch.command.insert(launch.command.end(), {"check", job.file});
  const Exit exit = await_exit(*host.launch(launch), call);
  if (exit.code == 0) return;
  check_has_streammill(job.python, exit);
  throw Error(ErrorCode::invalid_config,
              exit.last_words.empty() ? fmt("Python {}.", exit.text()) : exit.last_words);
}

}  // namespace streammill::jobs
