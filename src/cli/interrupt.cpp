#include "cli/interrupt.h"

#include <semaphore.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>

#include "base/text.h"
#include "cli/command.h"
#include "cli/logging.h"

namespace streammill::cli {
namespace {

using std::chrono::milliseconds;

/// `timeout` and some shells send one signal both to a process and to its group.
constexpr milliseconds echo_time{100};

struct Arrival {
  sem_t posted{};
  std::atomic<int> signal = SIGINT;
  std::atomic<milliseconds> grace = milliseconds(700);
};

Arrival& arrival() {
  static constinit Arrival instance;
  return instance;
}

std::stop_source& stopping() {
  static std::stop_source source;
  return source;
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

void wait_out_grace() {
  const auto began = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(echo_time);
  while (sem_trywait(&arrival().posted) == 0) {
  }
  while (std::chrono::steady_clock::now() - began < arrival().grace.load() &&
         sem_trywait(&arrival().posted) != 0) {
    std::this_thread::sleep_for(milliseconds(20));
  }
}

}  // namespace

std::stop_token watch_for_interrupts() {
  sem_init(&arrival().posted, 0, 0);
  const std::stop_source source = stopping();
  std::thread([source, terminal = terminal_settings()] {
    while (sem_wait(&arrival().posted) != 0) {
    }
    source.request_stop();
    wait_out_grace();
    // A password prompt may have turned echo off.
    if (terminal && terminal_settings()) tcsetattr(STDIN_FILENO, TCSANOW, &*terminal);
    std::quick_exit(interrupted_exit_code());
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

void extend_interrupt_grace(milliseconds grace) { arrival().grace = grace; }

std::jthread end_if_overdue(std::optional<milliseconds> timeout) {
  // A wait of centuries would overflow the clock.
  if (!timeout || *timeout > std::chrono::years(100)) return {};
  return std::jthread([allowed = *timeout](const std::stop_token& done) {
    constexpr std::chrono::seconds moment{2};
    std::mutex own;
    std::unique_lock lock(own);
    std::condition_variable_any never;
    if (never.wait_for(lock, done, allowed + moment, [&] { return done.stop_requested(); })) return;
    tell(LogLevel::error, fmt("the timeout of {} passed, and the query did not stop. Raise "
                              "--timeout, or make the query simpler.",
                              format_duration(allowed)));
    stopping().request_stop();
    std::quick_exit(exit_code::failure);
  });
}

int interrupted_exit_code() { return 128 + arrival().signal; }

}  // namespace streammill::cli
