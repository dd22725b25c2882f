#include "sql/sandbox/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/bytes.h"
#include "base/package.h"
#include "base/text.h"
#include "sql/sandbox/child.h"

namespace streammill::sql {
namespace {

std::string program() { return package_folder() / "bin/streammill"; }

[[noreturn]] void fail_to_start(int number) {
  throw Error(ErrorCode::io,
              fmt("cannot start a process for the query ({}). Check the limits on processes and "
                  "open files, or install streammill again.",
                  std::strerror(number)));
}

}  // namespace

Process::Process(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor far_end(ends[1]);

  std::array words{program(), std::string(child_word), std::to_string(getpid()),
                   std::to_string(memory_bytes)};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data()};
  // Arrow's own allocator reserves a gibibyte at once, which would count against the cap.
  std::string allocator = "ARROW_DEFAULT_MEMORY_POOL=system";
  const std::array<char*, 2> environment{allocator.data()};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, far_end.number(), STDIN_FILENO);
  // Whatever it prints as it crashes could quote a row, and ours may be a log.
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // In a session of its own, it is spared a terminal's Ctrl-C.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t id = 0;
  const int failure =
      posix_spawn(&id, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) fail_to_start(failure);
  id_ = id;
}

Process::~Process() { end(); }

int Process::end() {
  int status = 0;
  // If the program that we are part of has reaped it, its number may be another's by now.
  if (id_ && waitpid(*id_, &status, WNOHANG) == 0) {
    kill(*id_, SIGKILL);
    while (waitpid(*id_, &status, 0) < 0 && errno == EINTR) {
    }
  }
  id_.reset();
  return status;
}

Error Process::cause_of_death() {
  const int status = end();
  const std::string remedy = "Filter or group its rows sooner, or sort and join fewer of them.";
  if (WIFEXITED(status) && WEXITSTATUS(status) == out_of_memory_code) {
    return {ErrorCode::limit_exceeded,
            fmt("the query was stopped, as it needs more than its {} of memory. {}",
                format_bytes(memory_bytes_), remedy)};
  }
  if (WIFSIGNALED(status)) {
    return {ErrorCode::limit_exceeded,
            fmt("the query's process was ended by signal {}, perhaps for want of memory. {}",
                WTERMSIG(status), remedy)};
  }
  return {ErrorCode::internal,
          fmt("the query's process exited with code {}. If every query does this, install "
              "streammill again.",
              WEXITSTATUS(status))};
}

}  // namespace streammill::sql
