#pragma once

#include <cstdint>

#include "lake/table.h"

namespace streammill::lake {

/// Live files, of rows and of deletes.
struct Compacted {
  std::int64_t files_before = 0;
  std::int64_t files_after = 0;
};

/// Merges each partition's small files and applies every delete, now and in bounded memory. No row
/// changes, and writers may go on meanwhile. Throws unsupported_table for a table that it cannot
/// read, and commit_conflict if they keep changing the files that it is rewriting.
Compacted compact(Table& table, Call& call);

}  // namespace streammill::lake
