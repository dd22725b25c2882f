#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"

namespace streammill::jobs {

/// Variables that differ from this process's. An empty value unsets one.
using Environment = std::map<std::string, std::string>;

struct Launch {
  /// The program's path, then its arguments.
  std::vector<std::string> command;
  std::filesystem::path folder;
  Environment environment;
  /// Takes standard error, and standard output unless `result` is set.
  std::filesystem::path log;
  std::filesystem::path result;
  /// If set, the program finds a descriptor for log entries in STREAMMILL_LOG_DESCRIPTOR. They go
  /// to `log`, and under this name to our own log. What it merely prints never does.
  std::string source;
  std::optional<Duration> time_limit;
  /// Between SIGTERM and SIGKILL.
  Duration grace = std::chrono::seconds(5);
  /// A descriptor from try_lock, which stays held until every process has ended.
  int lock = -1;
};

struct Exit {
  /// 128 plus `signal`, if one ended it.
  int code = 0;
  int signal = 0;
  bool timed_out = false;
  /// The last lines of its log, made printable.
  std::string last_words;

  /// As in "exited with code 3".
  [[nodiscard]] std::string text() const;
};

/// A program and all that it starts. They end when this object or this process does.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  Child(Child&&) = delete;
  Child& operator=(Child&&) = delete;
  virtual ~Child() = default;

  /// How the program ended, once none of its processes is left. Never waits.
  virtual std::optional<Exit> poll() = 0;
  /// SIGTERM now, and SIGKILL after the grace. Never waits.
  virtual void stop() = 0;
};

using Launcher = std::function<std::unique_ptr<Child>(const Launch&)>;

/// Starts each program under a keeper (keeper.h). Only for the `streammill` command itself.
Launcher process_launcher();

Exit await_exit(Child& child, Call& call);

/// Puts a program in this process's place. Throws io if it cannot.
[[noreturn]] void become(const std::vector<std::string>& command);

}  // namespace streammill::jobs
