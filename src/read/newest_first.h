#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "read/scan.h"
#include "read/source.h"

namespace streammill {

/// How far back in a partition, past messages too old to matter, a newer timestamp is followed.
/// One wrong clock would otherwise turn every look at a topic into a read of all of it.
constexpr std::int64_t max_disorder_messages = 1'000'000;

/// The `limit` newest messages of `ranges`, as sorting all of them by timestamp, partition and
/// offset would give, but reading only the tails. It finds `first_step` of them before it gives
/// any, then more in growing steps.
std::unique_ptr<Source> newest_first(Scan& scan, const std::vector<Range>& ranges,
                                     std::int64_t limit, std::int64_t first_step,
                                     const Budget& budget);

}  // namespace streammill
