#pragma once

#include <string>
#include <vector>

#include "read/read.h"
#include "read/scan.h"

namespace streammill {

/// Where a group goes on from. A partition left out starts where the selection says, or else at
/// its earliest. Throws offset_out_of_range for a position that the broker no longer has.
Positions group_start(const Reader& reader, const ReadOptions& options, const Positions& committed,
                      std::vector<std::string>& warnings);

/// Ends each range at its first message past `until`. A group that looked beyond it for
/// stragglers would be moved past messages that it has not had.
void end_before_until(Scan& scan, std::vector<Range>& ranges);

}  // namespace streammill
