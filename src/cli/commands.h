#pragma once

#include "cli/command.h"

namespace streammill::cli {

/// `streammill` itself, which lists all the others.
Command root_command();

}  // namespace streammill::cli
