#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "read/scan.h"
#include "read/source.h"

namespace streammill {

/// Merges `ranges` forwards by timestamp, up to `limit` messages. Each partition keeps its own
/// order, so what has been given is always a prefix of each range.
std::unique_ptr<Source> oldest_first(Scan& scan, const std::vector<Range>& ranges,
                                     std::int64_t limit, const Budget& budget);

}  // namespace streammill
