#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace streammill::cli {

/// Matches the words after a command's name with its description. Throws invalid_argument.
Invocation::Values parse_arguments(const Command& command, std::span<const std::string> words);

}  // namespace streammill::cli
