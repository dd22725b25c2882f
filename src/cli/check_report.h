#pragma once

#include "engine/profile_check.h"

namespace streammill::cli {

/// Prints a line for each step, then throws the failure or returns the exit code.
int report(const ProfileCheck& check);

}  // namespace streammill::cli
