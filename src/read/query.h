#pragma once

#include <string>

#include "read/read.h"

namespace streammill {

/// Runs one SELECT whose tables are topics, each narrowed by `options`. Messages stream through
/// it, and only the columns that it names are decoded.
ReadResult query(Broker& broker, const std::string& statement, ReadOptions options, Call& call);

}  // namespace streammill
