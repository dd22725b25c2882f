#pragma once

#include "lake/table.h"

namespace streammill::lake {

/// Adds a version with the rows, schema, key and checkpoints of an earlier one, so that landing
/// goes on from there. Returns the earlier one. Throws invalid_argument, having changed nothing, if
/// the table has no such version or its checkpoints cannot be known.
Snapshot rewind(Table& table, SnapshotId version, Call& call);

}  // namespace streammill::lake
