#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "lake/maintenance/age_limit.h"
#include "lake/maintenance/rewrite.h"
#include "lake/maintenance/survey.h"

/// What to rewrite. Nothing here does I/O.
namespace streammill::lake {

/// One commit's changes to data files: about a step's work, or else one run.
struct Plan {
  std::vector<Run> runs;
  /// With a limit, the runs lose their old rows, and `dropped` goes unread.
  std::optional<AgeLimit> age_limit;
  std::vector<LiveFile> dropped;

  [[nodiscard]] bool empty() const { return runs.empty() && dropped.empty(); }
};

/// Merges small files of like size, eight or more at once, so that a row is rewritten only each
/// time its file grows that much. Unless the table is keyed, only neighbours are merged.
Plan plan_small_merges(const Survey& survey, const Metadata& table);

/// The same for files of some megabytes, once they are no longer new. None if the table is keyed.
Plan plan_large_merge(const Survey& survey, const Metadata& table, TimePoint now);

/// Rewrites the files with the greatest share of deleted rows.
Plan plan_dead_rows(const Survey& survey);

Plan plan_old_rows(const Survey& survey, const Metadata& table, const AgeLimit& limit);

/// The next part of compacting everything up to `sequence`, of which `done` are the commits so far.
Plan plan_everything(const Survey& survey, const Metadata& table, std::int64_t sequence,
                     const std::set<SnapshotId>& done);

/// Delete files, each list of one partition, to be replaced by one file of what still counts.
using DeleteMerges = std::vector<std::vector<Survey::DeleteFile>>;

DeleteMerges plan_delete_merges(const Survey& survey);

}  // namespace streammill::lake
