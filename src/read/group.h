#pragma once

#include <string>
#include <vector>

#include "read/read.h"

namespace streammill {

/// Where a group goes on from. A partition left out starts where the selection says, or else at
/// its earliest. Throws offset_out_of_range for a position that the broker no longer has.
Positions group_start(Reader& reader, const ReadOptions& options, const Positions& committed,
                      std::vector<std::string>& warnings, Call& call);

}  // namespace streammill
