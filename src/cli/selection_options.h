#pragma once

#include <vector>

#include "cli/command.h"
#include "read/read.h"

namespace streammill::cli {

/// --limit, with Selection's default.
Option limit_option();

/// `options`, then those that every command that reads messages shares.
std::vector<Option> with_selection_options(std::vector<Option> options);

/// What --limit asks for: no value for "all".
std::optional<std::int64_t> limit_from(const Invocation& invocation);

/// What the shared options ask for. The topic and the limit are left to the caller.
ReadOptions read_options_from(const Invocation& invocation);

}  // namespace streammill::cli
