#include "lake/rewind.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "lake/commit.h"
#include "lake/json_text.h"
#include "lake/retry.h"
#include "lake/schema_change.h"
#include "lake/snapshot_builder.h"

namespace streammill::lake {
namespace {

constexpr int attempts = 5;

Properties versioned(Properties properties) {
  std::erase_if(properties, [](const auto& entry) { return !belongs_to_version(entry.first); });
  return properties;
}

bool is_checkpoint(const Properties::value_type& entry) {
  return entry.first.starts_with(property::checkpoint_prefix);
}

bool is_ours(const Snapshot& snapshot) {
  const auto engine = snapshot.summary.find("engine-name");
  return engine != snapshot.summary.end() && engine->second == "streammill";
}

/// A JSON object of the properties that a backfill's snapshot has. Spark would put their names in
/// lower case if each stood by itself.
constexpr std::string_view backfill_key = "streammill.backfill";

std::optional<Properties> backfilled(const Snapshot& snapshot) {
  const auto found = snapshot.summary.find(backfill_key);
  if (found == snapshot.summary.end()) return std::nullopt;
  const nlohmann::json document = parse_json(found->second);
  const auto is_text = [](const nlohmann::json& value) { return value.is_string(); };
  if (!document.is_object() || !std::ranges::all_of(document, is_text)) {
    throw Error(ErrorCode::unsupported_table,
                fmt("version {} has a damaged {}. Choose another.", snapshot.id, backfill_key));
  }
  return document.get<Properties>();
}

/// Another engine lands no messages unless it backfills, so its snapshot is as far along as its
/// parent.
Properties properties_at(const Table& table, const Snapshot& version) {
  const Metadata& metadata = table.metadata();
  std::set<SnapshotId> seen;
  bool precedes_landing = false;
  for (const Snapshot* next = &version; next != nullptr && seen.insert(next->id).second;
       next = metadata.snapshot(*next->parent)) {
    if (is_ours(*next)) return versioned(next->summary);
    if (const std::optional<Properties> found = backfilled(*next)) return versioned(*found);
    // Some engines forget the parent of a snapshot when they expire it.
    if (!next->parent) {
      precedes_landing = next->sequence <= 1;
      break;
    }
  }
  Properties properties = versioned(metadata.properties);
  if (std::erase_if(properties, is_checkpoint) == 0 || precedes_landing) return properties;
  throw Error(ErrorCode::invalid_argument,
              fmt("cannot rewind {} to version {}: another engine wrote it and the versions before "
                  "it have expired, so nothing says which messages it holds. Choose a version "
                  "that streammill wrote, or land again with --rebuild.",
                  in_quotes(table.name().text()), version.id));
}

const Snapshot& require_version(const Table& table, SnapshotId version) {
  if (const Snapshot* found = table.metadata().snapshot(version)) return *found;
  throw Error(ErrorCode::invalid_argument,
              fmt("the table {} has no version {}; it may have expired. `streammill table show` "
                  "lists those that it has.",
                  in_quotes(table.name().text()), version));
}

Snapshot restore(Table& table, SnapshotId version, Call& call) {
  table.require_writable();
  Snapshot target = require_version(table, version);
  const Properties properties = properties_at(table, target);
  const Metadata& metadata = table.metadata();
  Commit change{.base_schema_id = metadata.current_schema_id, .restores = version};
  if (const Schema& schema = metadata.schema_of(target); schema.id != metadata.current_schema_id) {
    require_pinned_fields(metadata, schema, "rewind");
    change.schema = schema;
  }
  change.prepare = [&](Table& current, Update& update) {
    require_version(current, version);
    for (const auto& [name, value] : versioned(current.metadata().properties)) {
      if (!properties.contains(name)) update.removed_properties.insert(name);
    }
    update.set_properties = properties;
  };
  commit(table, change, call);
  return target;
}

}  // namespace

Snapshot rewind(Table& table, SnapshotId version, Call& call) {
  table.refresh(call);
  return retry_conflicts(table, attempts, call, [&] { return restore(table, version, call); });
}

}  // namespace streammill::lake
