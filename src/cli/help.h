#pragma once

#include <string>

#include "cli/command.h"

namespace streammill::cli {

/// `path` is the words that lead to the command, as in "streammill profile add".
std::string usage_line(const Command& command, const std::string& path);
std::string help_text(const Command& command, const std::string& path);

}  // namespace streammill::cli
