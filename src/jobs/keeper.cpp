#include "jobs/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "jobs/files.h"
#include "jobs/log.h"

namespace streammill::jobs {
namespace {

using Steady = std::chrono::steady_clock;

/// The grace when nobody is waiting for the outcome.
constexpr Duration short_grace = std::chrono::seconds(2);
/// What a program leaves behind, such as a `tee`, may be about to finish.
constexpr Duration straggling = std::chrono::seconds(1);
constexpr std::size_t last_words_bytes = 8 * kibibyte;
constexpr std::size_t words_before_command = 8;

std::atomic<bool>& signalled() {
  static constinit std::atomic<bool> flag = false;
  return flag;
}

void on_signal(int signal) {
  if (signal != SIGCHLD) signalled() = true;
}

void signal_descendants(int signal) {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    std::ifstream file(entry.path() / "stat");
    pid_t process = 0;
    std::string rest;
    if (!(file >> process) || !std::getline(file, rest, '\0')) continue;
    // The process's name, which comes first, may hold anything.
    std::istringstream fields(rest.substr(rest.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent) children.emplace(parent, process);
  }
  std::vector<pid_t> parents{getpid()};
  while (!parents.empty()) {
    auto child = children.extract(parents.back());
    if (!child) {
      parents.pop_back();
      continue;
    }
    kill(child.mapped(), signal);
    // One that is suspended could not act on it.
    if (signal == SIGTERM) kill(child.mapped(), SIGCONT);
    parents.push_back(child.mapped());
  }
}

/// What a program writes to us.
class Pipe {
 public:
  /// Gives the program's end.
  Descriptor open(const std::string& program) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("start", program);
    ours_ = Descriptor(ends[0]);
    fcntl(ours_.number(), F_SETFL, O_NONBLOCK);
    return Descriptor(ends[1]);
  }

  /// Some of what has come. Never waits.
  std::string take() {
    std::array<char, 64 * kibibyte> block{};
    const ssize_t count = read(ours_.number(), block.data(), block.size());
    if (count == 0) ours_ = Descriptor();
    return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }

  [[nodiscard]] int number() const { return ours_.number(); }

 private:
  Descriptor ours_;
};

/// In the forked process.
[[noreturn]] void start_program(const Launch& launch, int output, int entries, pid_t keeper) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output, STDERR_FILENO);
  dup2(output, STDOUT_FILENO);
  if (entries >= 0) setenv("STREAMMILL_LOG_DESCRIPTOR", std::to_string(dup(entries)).c_str(), 1);
  try {
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (!nothing || dup2(nothing.number(), STDIN_FILENO) < 0) fail_to("open", "/dev/null");
    if (!launch.result.empty()) {
      const Descriptor file(
          open(launch.result.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
      if (!file || dup2(file.number(), STDOUT_FILENO) < 0) fail_to("write", launch.result);
    }
    if (chdir(launch.folder.c_str()) != 0) fail_to("enter the folder", launch.folder);
    if (getppid() == keeper) become(launch.command);
  } catch (const std::exception& error) {
    std::fputs(fmt("error: {}\n", error.what()).c_str(), stderr);
  }
  _exit(127);
}

class Keeper {
 public:
  explicit Keeper(Launch launch) : launch_(std::move(launch)), log_(launch_.log) {}

  Exit run() {
    start();
    while (reap()) {
      watch_times();
      listen();
    }
    while (copy_output() || copy_entries()) {
    }
    log_.note(exit_.text(), exit_.code == 0 ? LogLevel::info : LogLevel::warning);
    if (tail_.size() > last_words_bytes) {
      tail_.erase(0, tail_.size() - last_words_bytes);
      if (const auto cut = tail_.find('\n'); cut < tail_.size() / 2) tail_.erase(0, cut + 1);
    }
    exit_.last_words = tail_;
    return exit_;
  }

 private:
  void start() {
    const Descriptor output = output_.open(launch_.command.front());
    const Descriptor entries =
        launch_.source.empty() ? Descriptor() : entries_.open(launch_.command.front());
    log_.note("started");
    const pid_t keeper = getpid();
    program_ = fork();
    if (program_ < 0) fail_to("start", launch_.command.front());
    if (program_ == 0) start_program(launch_, output.number(), entries.number(), keeper);
  }

  /// Whether any process is left.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended != program_) continue;
      exit_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      exit_.code = exit_.signal == 0 ? WEXITSTATUS(status) : 128 + exit_.signal;
      program_ = 0;
      program_ended_ = Steady::now();
    }
    return ended == 0;
  }

  void watch_times() {
    const auto now = Steady::now();
    if (signalled().exchange(false)) stop(launch_.grace, "it was asked to");
    if (program_ == 0 && now - program_ended_ > straggling) {
      stop(short_grace, "it has ended but left processes behind");
    }
    if (program_ != 0 && !kill_at_ && launch_.time_limit &&
        std::chrono::floor<Duration>(now - began_) >= *launch_.time_limit) {
      exit_.timed_out = true;
      stop(launch_.grace, "its time limit has passed");
    }
    if (kill_at_ && now >= *kill_at_) signal_descendants(SIGKILL);
  }

  void stop(Duration grace, std::string_view reason) {
    if (!kill_at_) {
      log_.note(fmt("stopping, as {}", reason));
      signal_descendants(SIGTERM);
    }
    kill_at_ = std::min(kill_at_.value_or(Steady::time_point::max()), Steady::now() + grace);
  }

  void listen() {
    std::array<pollfd, 3> sources{{{.fd = output_.number(), .events = POLLIN},
                                   {.fd = lifeline_, .events = POLLIN},
                                   {.fd = entries_.number(), .events = POLLIN}}};
    if (::poll(sources.data(), sources.size(), 100) <= 0) return;
    if (sources[0].revents != 0) copy_output();
    if (sources[2].revents != 0) copy_entries();
    if (sources[1].revents == 0) return;
    if (char request = 0; recv(lifeline_, &request, 1, MSG_DONTWAIT) == 1) {
      stop(launch_.grace, "it was asked to");
    } else {
      lifeline_ = -1;
      stop(short_grace, "the process that started it is gone");
    }
  }

  /// Whether there was any.
  bool copy_output() {
    const std::string piece = output_.take();
    log_.write(piece);
    remember(piece);
    return !piece.empty();
  }

  bool copy_entries() {
    const std::string piece = entries_.take();
    std::vector<std::string> lines = split(unfinished_entry_ + piece, '\n');
    unfinished_entry_ = lines.back();
    lines.pop_back();
    for (const std::string& line : lines) {
      std::optional<LogEntry> entry = LogEntry::parse(line);
      if (!entry) continue;
      entry->source = launch_.source;
      log_.note(entry->message, entry->level);
      write_log(*entry);
      if (entry->level == LogLevel::error) remember(entry->message + "\n");
    }
    return !piece.empty();
  }

  void remember(std::string_view piece) {
    if (tail_.size() > last_words_bytes) tail_.erase(0, tail_.size() - last_words_bytes);
    tail_ += piece;
  }

  Launch launch_;
  LogWriter log_;
  Pipe output_;
  Pipe entries_;
  std::string unfinished_entry_;
  int lifeline_ = STDIN_FILENO;
  /// 0 once it has ended.
  pid_t program_ = 0;
  Steady::time_point began_ = Steady::now();
  Steady::time_point program_ended_;
  std::optional<Steady::time_point> kill_at_;
  std::string tail_;
  Exit exit_;
};

Launch launch_in(std::span<const std::string> words) {
  if (words.size() <= words_before_command) {
    throw Error(ErrorCode::invalid_argument, "that command is for streammill's own use.");
  }
  Launch launch{.command = {words.begin() + words_before_command, words.end()},
                .folder = words[1],
                .log = words[2],
                .result = words[3],
                .source = words[6],
                .grace = Duration(std::stoll(words[4]))};
  if (!words[5].empty()) launch.time_limit = Duration(std::stoll(words[5]));
  start_log(choose_log_format(words[7]));
  return launch;
}

}  // namespace

std::vector<std::string> keeper_words(const Launch& launch) {
  std::vector<std::string> words{
      std::string(keeper_word),
      launch.folder,
      launch.log,
      launch.result,
      std::to_string(launch.grace.count()),
      launch.time_limit ? std::to_string(launch.time_limit->count()) : "",
      launch.source,
      std::string(name_of(log_format().value_or(LogFormat::text)))};
  words.insert(words.end(), launch.command.begin(), launch.command.end());
  return words;
}

int keep(std::span<const std::string> words) {
  // A name of its own tells it from the server in a list of processes.
  prctl(PR_SET_NAME, "streammill-keep");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  struct sigaction action{};
  action.sa_handler = on_signal;
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) sigaction(signal, &action, nullptr);
  Exit exit;
  try {
    exit = Keeper(launch_in(words)).run();
  } catch (const std::exception& error) {
    exit = {.code = 127, .last_words = error.what()};
  }
  const std::string report =
      fmt("{} {} {} {}", exit.code, exit.signal, exit.timed_out ? 1 : 0, exit.last_words);
  send(STDIN_FILENO, report.data(), report.size(), MSG_NOSIGNAL);
  return exit.code;
}

std::optional<Exit> read_keepers_report(int socket) {
  std::string report(2 * last_words_bytes, '\0');
  const ssize_t count = recv(socket, report.data(), report.size(), MSG_DONTWAIT);
  report.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  std::istringstream fields(report);
  Exit exit;
  if (!(fields >> exit.code >> exit.signal >> exit.timed_out)) return std::nullopt;
  exit.last_words = printable_lines(trim(report.substr(static_cast<std::size_t>(fields.tellg()))));
  return exit;
}

}  // namespace streammill::jobs
