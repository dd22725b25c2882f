#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lake/table.h"

namespace streammill::lake {

/// One new snapshot.
struct Commit {
  /// The table's schema when the files were written. It must still be.
  int base_schema_id = 0;
  /// Becomes the current schema in the same step.
  std::optional<Schema> schema;

  /// Data and deletes, written but perhaps not synced. They are this commit's to remove.
  std::vector<DataFile> added;
  /// The paths of files that must still be live.
  std::set<std::string> removed;
  bool removes_all = false;
  /// In place of the three above: the snapshot has exactly the files of this earlier one.
  std::optional<SnapshotId> restores;
  /// No row changes, as in a compaction.
  bool keeps_rows = false;
  /// How many the table then has. It is needed only where files go and deletes come or stay.
  std::optional<std::int64_t> live_rows;
  /// By path, the older sequence numbers that some added files take, to keep their rows' place.
  std::map<std::string, std::int64_t> data_sequences;

  /// Runs before each attempt, on the table that the attempt builds on. It throws commit_conflict
  /// to give up, and may set and remove properties in the update.
  std::function<void(Table&, Update&)> prepare;
};

/// Syncs every new file, then moves the catalog, trying again on top of whoever came first. The
/// snapshot's summary copies the checkpoint properties. Small manifests are merged on the way, so
/// that their number stays bounded. A commit without files still makes a snapshot: the head is all
/// that every catalog can compare and swap.
///
/// Throws commit_conflict if the schema, a removed file or `prepare` rules it out. After that and
/// any other certain failure, it removes the files that it added, as far as it can. After an
/// unknown outcome it looks for its snapshot; if that proves nothing, it throws commit_unknown and
/// removes nothing. `table` is left at the new snapshot or a later one.
SnapshotId commit(Table& table, const Commit& change, Call& call);

/// Removes files that no commit has been tried with. Never throws.
void discard(const Table& table, std::span<const DataFile> files) noexcept;
void discard_paths(const Table& table, std::span<const std::string> paths) noexcept;

}  // namespace streammill::lake
