#pragma once

#include <cstdint>

#include "lake/catalog.h"
#include "land/spec.h"

namespace streammill::land {

struct Replayed {
  /// Now in the table, and no longer among the rejects.
  std::int64_t landed = 0;
  /// Were in the table already, as a crash may leave them, and are no longer among the rejects.
  std::int64_t found = 0;
  /// Still cannot land. Their reasons are up to date.
  std::int64_t rejected = 0;
  /// The table's checkpoint has not passed them, so landing will try them itself.
  std::int64_t ahead = 0;
};

/// Lands those of a table's rejects that now decode and fit, however late, each once. It is safe
/// beside a running pipeline, and after a crash. Throws invalid_argument for a keyed table or a
/// function's, where only a rebuild can put them in their order.
Replayed replay(const lake::Lake& lake, const lake::TableName& table, const DecodeOptions& decode,
                Call& call);

}  // namespace streammill::land
