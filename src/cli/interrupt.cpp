#include "cli/interrupt.h"

#include <semaphore.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

namespace streammill::cli {
namespace {

constexpr std::chrono::milliseconds grace{700};

struct Arrival {
  sem_t posted{};
  std::atomic<int> signal = SIGINT;
};

Arrival& arrival() {
  static constinit Arrival instance;
  return instance;
}

void on_signal(int signal) {
  arrival().signal = signal;
  sem_post(&arrival().posted);
}

std::optional<termios> terminal_settings() {
  termios settings{};
  if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &settings) != 0) return {};
  return settings;
}

}  // namespace

std::stop_token watch_for_interrupts() {
  sem_init(&arrival().posted, 0, 0);
  const std::stop_source source;
  std::thread([source, terminal = terminal_settings()] {
    while (sem_wait(&arrival().posted) != 0) {
    }
    source.request_stop();
    std::this_thread::sleep_for(grace);
    // A password prompt may have turned echo off.
    if (terminal && terminal_settings()) tcsetattr(STDIN_FILENO, TCSANOW, &*terminal);
    _exit(interrupted_exit_code());
  }).detach();

  struct sigaction action{};
  action.sa_handler = on_signal;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // These two arrive as errors from write() instead, where they can be explained.
  action.sa_handler = SIG_IGN;
  sigaction(SIGPIPE, &action, nullptr);
  sigaction(SIGXFSZ, &action, nullptr);
  return source.get_token();
}

int interrupted_exit_code() { return 128 + arrival().signal; }

}  // namespace streammill::cli
