#include "lake/versions.h"

#include <algorithm>

#include "base/text.h"

namespace streammill::lake {
namespace {

const Snapshot* numbered(const Metadata& table, std::int64_t number) {
  if (const Snapshot* snapshot = table.snapshot(number)) return snapshot;
  // Version 1 of the format has no sequence numbers, and gives 0 for all.
  const auto found = std::ranges::find(table.snapshots, number, &Snapshot::sequence);
  return number > 0 && found != table.snapshots.end() ? &*found : nullptr;
}

std::string kept(const Metadata& table) {
  if (table.snapshots.empty()) return "It has none yet.";
  const Snapshot& oldest = table.snapshots.front();
  return fmt(
      "It keeps {}, of which the oldest is {}, from {}. versions() and table show list them.",
      counted(std::ssize(table.snapshots), "version"), oldest.sequence, format_time(oldest.time));
}

}  // namespace

Version find_version(const Table& table, const VersionChoice& choice) {
  const Metadata& metadata = table.metadata();
  if (choice.is_current()) return {table.shared_metadata(), metadata.head(), &metadata.schema()};
  if (choice.number && choice.time) {
    throw Error(ErrorCode::invalid_argument, "version and time are both given. Keep one.");
  }
  const Snapshot* snapshot =
      choice.time ? metadata.snapshot_at(*choice.time) : numbered(metadata, *choice.number);
  if (snapshot == nullptr) {
    throw Error(ErrorCode::table_not_found,
                fmt("the table {} has no version {}. {}", in_quotes(table.name().text()),
                    choice.time ? "for " + format_time(*choice.time) : fmt("{}", *choice.number),
                    kept(metadata)));
  }
  return {table.shared_metadata(), snapshot, &metadata.schema_of(*snapshot)};
}

}  // namespace streammill::lake
