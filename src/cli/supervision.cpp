#include "cli/supervision.h"

#include <algorithm>
#include <limits>

#include "base/backoff.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/logging.h"
#include "config/home.h"
#include "jobs/server.h"

namespace streammill::cli {

jobs::Host local_host() {
  return {.home = home_folder(), .clock = Clock::system(), .launch = jobs::process_launcher()};
}

std::string either(const Invocation& invocation, std::string_view positional,
                   std::string_view option) {
  if (invocation.has(positional) == invocation.has(option)) {
    throw Error(ErrorCode::invalid_argument,
                invocation.has(option)
                    ? fmt("{} is given twice, once as {}. Keep one.", positional, option)
                    : fmt("{} is missing. Give it by itself, or after {}.", positional, option));
  }
  return invocation.argument(invocation.has(option) ? option : positional);
}

CodePath code_path(const std::string& text, const Invocation& invocation) {
  const std::optional<std::string> option = invocation.value("--name");
  const std::size_t mark = text.rfind("::");
  if (mark == std::string::npos || std::filesystem::exists(text)) {
    return {.file = text, .name = option.value_or("")};
  }
  CodePath path{.file = text.substr(0, mark), .name = text.substr(mark + 2)};
  if (option && *option != path.name) {
    throw Error(ErrorCode::invalid_argument,
                fmt("both {} and --name {} choose a pipeline. Keep one.", in_quotes(text),
                    in_quotes(*option)));
  }
  return path;
}

std::string to_the_second(TimePoint time) {
  const std::string text = format_time(time);
  return text.substr(0, text.rfind('.')) + "Z";
}

Option pipeline_option() {
  return {.name = "--name", .value = "NAME", .help = "Only this one of the file's pipelines"};
}

Option python_option() {
  return {.name = "--python",
          .value = "EXE",
          .help = "The interpreter (default: the one that this streammill is installed in)"};
}

Option collection_option(std::string_view help) {
  return {
      .name = "--coll", .value = "COLLECTION", .help = std::string(help), .alias = "--collection"};
}

void warn_if_unserved(const jobs::Host& host, std::string_view consequence) {
  if (jobs::find_server(host.home)) return;
  warn(
      fmt("no server is running, so {} until you start one with `streammill serve`.", consequence));
}

std::vector<Option> with_log_options(std::vector<Option> options) {
  options.push_back(
      {.name = "--follow", .help = "Go on showing lines as they come", .alias = "-f"});
  options.push_back(
      {.name = "--lines", .value = "N", .help = "Begin with the last N lines", .alias = "-n"});
  options.push_back(log_format_option());
  return options;
}

void show_log(const Invocation& invocation, const std::string& source,
              const std::filesystem::path& file, const std::function<bool()>& has_ended) {
  constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();
  std::int64_t wanted = invocation.integer("--lines").value_or(all);
  if (wanted < 0) throw Error(ErrorCode::invalid_argument, "--lines cannot be negative.");
  const LogFormat format = log_format_in(invocation);
  Call call = invocation.call();
  jobs::LogReader reader(file);
  for (;; wanted = all) {
    const bool last = !invocation.has("--follow") || has_ended();
    const std::vector<jobs::LogLine> lines = reader.read();
    std::string text;
    for (auto line = lines.end() - std::min(wanted, std::ssize(lines)); line != lines.end();
         ++line) {
      text += format == LogFormat::json ? line->entry(source).line(format) : line->whole() + "\n";
    }
    print(text);
    if (last) return;
    pause(Duration(100), call);
  }
}

}  // namespace streammill::cli
