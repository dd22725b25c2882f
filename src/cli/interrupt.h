#pragma once

#include <chrono>
#include <stop_token>

namespace streammill::cli {

/// From now on Ctrl-C and SIGTERM request a stop, and end the process themselves if the command
/// has not within a moment. A std::stop_callback is therefore the place for clean-up that must run.
std::stop_token watch_for_interrupts();

/// Gives a command that has work to finish this long in place of that moment. A second signal
/// still ends it at once.
void extend_interrupt_grace(std::chrono::milliseconds grace);

/// 128 plus the signal that arrived, as shells report it.
int interrupted_exit_code();

}  // namespace streammill::cli
