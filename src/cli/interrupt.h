#pragma once

#include <stop_token>

namespace streammill::cli {

/// From now on Ctrl-C and SIGTERM request a stop, and end the process themselves if the command
/// has not within a moment. A std::stop_callback is therefore the place for clean-up that must run.
std::stop_token watch_for_interrupts();

/// 128 plus the signal that arrived, as shells report it.
int interrupted_exit_code();

}  // namespace streammill::cli
