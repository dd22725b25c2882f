#pragma once

#include <cstdint>
#include <vector>

#include "lake/inventory.h"
#include "lake/table.h"

namespace streammill::lake {

struct VacuumOptions {
  /// Spares running writers from doing their work again. Their safety does not rest on it.
  Duration older_than = std::chrono::days(1);
  bool dry_run = false;
  /// Files that streammill did not name. No fence stops their writers, so only age protects them.
  bool takes_foreign = false;
};

struct Vacuumed {
  /// Removed, unless it was a dry run. By location.
  std::vector<StoredFile> orphans;
  /// How many others were kept for each reason.
  std::int64_t too_young = 0;
  std::int64_t foreign = 0;

  [[nodiscard]] std::int64_t bytes() const;
};

/// Removes the files in the table's folders of data and metadata that nothing needs. First it
/// commits the fence of lake/file_names.h, so that no writer can still add them to the table.
/// Throws unsupported_table, having removed nothing, if it cannot tell what is needed.
Vacuumed vacuum(Table& table, const VacuumOptions& options, Call& call);

}  // namespace streammill::lake
