#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <thread>

namespace streammill::cli {

/// From now on Ctrl-C and SIGTERM request a stop, and end the process themselves if the command
/// has not within a moment. A std::stop_callback is therefore the place for clean-up that must run.
std::stop_token watch_for_interrupts();

/// Gives a command that has work to finish this long in place of that moment. A second signal
/// still ends it at once.
void extend_interrupt_grace(std::chrono::milliseconds grace);

/// Ends the process with an error if the result still lives a moment after `timeout`. That is for
/// work which nothing can interrupt, such as most of DuckDB's planning.
[[nodiscard]] std::jthread end_if_overdue(std::optional<std::chrono::milliseconds> timeout);

/// 128 plus the signal that arrived, as shells report it.
int interrupted_exit_code();

}  // namespace streammill::cli
