#pragma once

#include <functional>
#include <string_view>

#include "cli/command.h"
#include "jobs/host.h"
#include "jobs/log.h"

/// What the commands for collections, functions and jobs share.
namespace streammill::cli {

/// This process's home folder, the real clock and real processes.
jobs::Host local_host();

/// What was given as a positional, or as the option that stands for it. Throws unless just one was.
std::string either(const Invocation& invocation, std::string_view positional,
                   std::string_view option);

struct CodePath {
  std::string file;
  /// Of one pipeline, or empty.
  std::string name;
};

/// Reads FILE.py or FILE.py::NAME, and pipeline_option().
CodePath code_path(const std::string& text, const Invocation& invocation);

/// As in 2026-08-09T07:12:00Z.
std::string to_the_second(TimePoint time);

Option pipeline_option();
Option python_option();
Option collection_option(std::string_view help);

/// If no server is running, warns that `consequence` until one is.
void warn_if_unserved(const jobs::Host& host, std::string_view consequence);

/// `options`, then those that show_log obeys.
std::vector<Option> with_log_options(std::vector<Option> options);

/// Prints the log of `source`. With --follow, goes on until Ctrl-C or until `has_ended`.
void show_log(const Invocation& invocation, const std::string& source,
              const std::filesystem::path& file, const std::function<bool()>& has_ended);

}  // namespace streammill::cli
