#pragma once

#include <string_view>

#include "base/log.h"
#include "cli/command.h"

namespace streammill::cli {

Option log_format_option();

/// As that option or the environment asks.
LogFormat log_format_in(const Invocation& invocation);

/// An entry of the log if the command has started one, else a note that begins with the level.
void tell(LogLevel level, std::string_view text);

}  // namespace streammill::cli
