#pragma once

#include <span>
#include <string>

namespace streammill::cli {

/// The whole command line: takes the words after the program's name, and returns the exit code.
int run(std::span<const std::string> words);

}  // namespace streammill::cli
