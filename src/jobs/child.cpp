#include "jobs/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/backoff.h"
#include "base/text.h"
#include "jobs/files.h"
#include "jobs/keeper.h"

namespace streammill::jobs {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> variables_with(const Environment& changes) {
  std::vector<std::string> variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!changes.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) variables.push_back(fmt("{}={}", name, value));
  }
  return variables;
}

class KeptChild final : public Child {
 public:
  KeptChild(const std::filesystem::path& program, const Launch& launch) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      fail_to("start", launch.command.front());
    }
    lifeline_ = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    std::vector<std::string> words = keeper_words(launch);
    words.insert(words.begin(), program.native());
    std::vector<std::string> variables = variables_with(launch.environment);
    const std::vector<char*> arguments = pointers_to(words);
    const std::vector<char*> environment = pointers_to(variables);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, far_end.number(), STDIN_FILENO);
    if (launch.lock >= 0) posix_spawn_file_actions_adddup2(&actions, launch.lock, STDOUT_FILENO);
    // In a session of its own, it is spared what a terminal or a shell sends to our group.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const int failure = posix_spawn(&keeper_, program.c_str(), &actions, &attributes,
                                    arguments.data(), environment.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    if (failure != 0) fail_to("start", program);
  }
  KeptChild(const KeptChild&) = delete;
  KeptChild& operator=(const KeptChild&) = delete;
  KeptChild(KeptChild&&) = delete;
  KeptChild& operator=(KeptChild&&) = delete;

  ~KeptChild() override {
    if (exit_) return;
    lifeline_ = Descriptor();
    while (waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  std::optional<Exit> poll() override {
    if (exit_) return exit_;
    siginfo_t ending{};
    if (waitid(P_PID, static_cast<id_t>(keeper_), &ending, WEXITED | WNOHANG | WNOWAIT) == 0) {
      if (ending.si_pid == 0) return std::nullopt;
      // In case the keeper was killed. Until it is reaped, no other group can have its number.
      kill(-keeper_, SIGKILL);
      waitpid(keeper_, nullptr, 0);
    }
    const int signal = ending.si_code == CLD_EXITED ? 0 : ending.si_status;
    exit_ = read_keepers_report(lifeline_.number())
                .value_or(Exit{.code = signal == 0 ? 1 : 128 + signal, .signal = signal});
    return exit_;
  }

  void stop() override { send(lifeline_.number(), "s", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

 private:
  Descriptor lifeline_;
  pid_t keeper_ = 0;
  std::optional<Exit> exit_;
};

}  // namespace

std::string Exit::text() const {
  if (timed_out) return "was stopped at its time limit";
  if (signal != 0) return fmt("was ended by signal {} ({})", signal, lower_case(strsignal(signal)));
  return fmt("exited with code {}", code);
}

Launcher process_launcher() {
  return [program = std::filesystem::read_symlink("/proc/self/exe")](const Launch& launch) {
    return std::make_unique<KeptChild>(program, launch);
  };
}

Exit await_exit(Child& child, Call& call) {
  while (!child.poll()) pause(Duration(10), call);
  return *child.poll();
}

void become(const std::vector<std::string>& command) {
  // An ignored signal would stay ignored.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  std::vector<std::string> words = command;
  execvp(words.front().c_str(), pointers_to(words).data());
  fail_to("start", command.front());
}

}  // namespace streammill::jobs
