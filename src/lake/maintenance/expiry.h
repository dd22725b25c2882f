#pragma once

#include <memory>
#include <vector>

#include "lake/maintenance/references.h"

namespace streammill::lake {

/// Oldest first: all but the last 100, the last of each hour for a week, those that are tagged or
/// staged, those that another branch is made of, and any more that Iceberg's settings ask for.
std::vector<Snapshot> expirable_snapshots(const Metadata& table, TimePoint now);

/// Expires them in batches, and lists the files that only they referred to.
std::unique_ptr<Chore> expiry_chore(std::shared_ptr<References> references);

/// Deletes those files an hour later, whoever listed them, unless they are referred to again.
std::unique_ptr<Chore> deletion_chore(std::shared_ptr<References> references);

}  // namespace streammill::lake
