#pragma once

#include <vector>

#include "cli/command.h"
#include "codec/typed/given_schema.h"

namespace streammill::cli {

/// Adds --schema, --message and the same for keys.
std::vector<Option> with_schema_options(std::vector<Option> options);

GivenSchema schema_from(const Invocation& invocation, Role role);

}  // namespace streammill::cli
