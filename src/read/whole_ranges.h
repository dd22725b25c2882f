#pragma once

#include <memory>
#include <vector>

#include "read/scan.h"
#include "read/source.h"

namespace streammill {

/// Every message of `ranges`, in order within each partition only. Holds next to nothing.
std::unique_ptr<Source> as_they_arrive(Scan& scan, const std::vector<Range>& ranges);

/// Holds every message of `source`, then gives them newest first.
std::unique_ptr<Source> sorted_newest_first(std::unique_ptr<Source> source, const Budget& budget);

}  // namespace streammill
