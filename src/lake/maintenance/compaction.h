#pragma once

#include <memory>
#include <vector>

#include "lake/maintenance/plans.h"

namespace streammill::lake {

/// Carries out one plan, while others may commit.
class Compaction {
 public:
  /// `table` is as it was surveyed.
  Compaction(const Table& table, Plan plan);

  /// Returns whether it is ready to commit.
  bool advance(Effort& effort, Call& call) { return rewrite_.advance(effort, call); }

  /// Throws commit_conflict if an input, its deletes or the type of a column has changed.
  SnapshotId commit_to(Table& table, Surveyor& surveyor, Call& call);

 private:
  [[nodiscard]] bool has_same_inputs(const Survey& survey) const;

  Rewrite rewrite_;
  std::vector<LiveFile> dropped_;
  bool keeps_rows_;
};

/// Throws commit_conflict unless the head is still the one that was surveyed.
void merge_deletes(Table& table, const Survey& survey, const DeleteMerges& merges, Call& call);

/// Plans and carries out every rewrite that a writer makes unasked.
std::unique_ptr<Chore> compaction_chore();

}  // namespace streammill::lake
