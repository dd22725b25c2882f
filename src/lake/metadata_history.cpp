// What a table's metadata says about its earlier versions.

#include <algorithm>

#include "lake/metadata.h"

namespace streammill::lake {
namespace {

/// From `id` back to the first whose parent has expired.
std::set<SnapshotId> ancestry(const Metadata& metadata, SnapshotId id) {
  std::set<SnapshotId> found;
  const Snapshot* next = metadata.snapshot(id);
  while (next != nullptr && found.insert(next->id).second) {
    next = next->parent ? metadata.snapshot(*next->parent) : nullptr;
  }
  return found;
}

/// Those known to have been written to another branch, or staged and never published.
std::set<SnapshotId> off_main(const Metadata& metadata) {
  std::set<SnapshotId> found;
  for (const auto& [name, ref] : metadata.refs) {
    if (!ref.is_tag && name != main_branch) found.merge(ancestry(metadata, ref.snapshot));
  }
  for (const Snapshot& snapshot : metadata.snapshots) {
    if (snapshot.summary.contains("wap.id")) found.insert(snapshot.id);
  }
  if (const Snapshot* head = metadata.head()) {
    for (const SnapshotId id : ancestry(metadata, head->id)) found.erase(id);
  }
  return found;
}

}  // namespace

const Snapshot* Metadata::snapshot_at(TimePoint time) const {
  const auto logged =
      std::ranges::find_if(history.rbegin(), history.rend(),
                           [time](const HistoryEntry& each) { return each.time <= time; });
  if (logged != history.rend()) return snapshot(logged->snapshot);

  // Expiry cuts the log at its last hole, so what was kept from before has only its own time.
  const std::set<SnapshotId> elsewhere = off_main(*this);
  const auto kept = std::ranges::find_if(
      snapshots.rbegin(), snapshots.rend(),
      [&](const Snapshot& each) { return each.time <= time && !elsewhere.contains(each.id); });
  return kept == snapshots.rend() ? nullptr : &*kept;
}

const Schema& Metadata::schema_of(const Snapshot& snapshot) const {
  if (const auto mark = snapshot.summary.find(schema_fingerprint_key);
      mark != snapshot.summary.end()) {
    const auto found = std::ranges::find(schemas, mark->second, &Schema::fingerprint);
    if (found != schemas.end()) return *found;
  }
  return schema(snapshot.schema_id.value_or(current_schema_id));
}

}  // namespace streammill::lake
