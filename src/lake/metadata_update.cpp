// A table's first metadata, and what a commit makes of it.

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "lake/metadata.h"

namespace streammill::lake {
namespace {

using nlohmann::json;

constexpr std::string_view log_size_property = "write.metadata.previous-versions-max";
constexpr std::size_t icebergs_log_size = 100;
/// Ten seconds of the fastest commits, for another engine that has just read the pointer.
constexpr std::string_view our_log_size = "20";

void add_snapshot(Metadata& metadata, Snapshot snapshot) {
  if (const Snapshot* head = metadata.head()) snapshot.time = std::max(snapshot.time, head->time);
  if (!metadata.history.empty()) {
    snapshot.time = std::max(snapshot.time, metadata.history.back().time);
  }
  metadata.updated = std::max(metadata.updated, snapshot.time);
  metadata.last_sequence = std::max(metadata.last_sequence, snapshot.sequence);
  metadata.refs[std::string(main_branch)] = {.snapshot = snapshot.id};
  metadata.history.push_back({.time = snapshot.time, .snapshot = snapshot.id});
  metadata.snapshots.push_back(std::move(snapshot));
}

/// Before 1.10, Iceberg's Java library takes a snapshot that is cut off from the head for one that
/// was rolled back, and on expiring it deletes the files that it added, though they be live. It
/// looks first only if the table has a second ref. So a table with gaps gets a tag, which follows
/// the head in order to keep nothing old.
void tag_against_gaps(Metadata& metadata, const std::set<SnapshotId>& expired) {
  const std::string name = "streammill-expiry";
  const auto goes = [&](const Snapshot& snapshot) { return expired.contains(snapshot.id); };
  const bool has_gaps =
      metadata.refs.contains(name) || !std::ranges::is_partitioned(metadata.snapshots, goes);
  if (const Snapshot* head = metadata.head(); head != nullptr && has_gaps) {
    metadata.refs[name] = {.snapshot = head->id, .is_tag = true};
  }
}

void expire(Metadata& metadata, json& rest, std::set<SnapshotId> expired) {
  for (const auto& [name, ref] : metadata.refs) expired.erase(ref.snapshot);
  tag_against_gaps(metadata, expired);
  std::erase_if(metadata.snapshots, [&](const Snapshot& old) { return expired.contains(old.id); });

  // A log with a hole would give other engines a wrong snapshot for the times within it.
  auto& history = metadata.history;
  const auto hole = std::ranges::find_if(
      history.rbegin(), history.rend(),
      [&](const HistoryEntry& entry) { return expired.contains(entry.snapshot); });
  history.erase(history.begin(), hole.base());

  for (const char* name : {"statistics", "partition-statistics"}) {
    const auto files = rest.find(name);
    if (files == rest.end() || !files->is_array()) continue;
    std::erase_if(files->get_ref<json::array_t&>(), [&](const json& file) {
      const auto id = file.find("snapshot-id");
      return id != file.end() && id->is_number() && expired.contains(id->get<SnapshotId>());
    });
  }
  if (const auto others = rest.find("snapshots"); others != rest.end()) {
    for (const SnapshotId id : expired) others->erase(std::to_string(id));
  }
}

void log_file(const Metadata& base, const Metadata& next, json& rest) {
  if (base.file.empty()) return;
  json& log = rest["metadata-log"];
  log.push_back(
      {{"timestamp-ms", base.updated.time_since_epoch().count()}, {"metadata-file", base.file}});
  std::size_t size = icebergs_log_size;
  const std::string chosen = next.property(log_size_property);
  std::from_chars(chosen.data(), chosen.data() + chosen.size(), size);
  while (log.size() > std::max<std::size_t>(size, 1)) log.erase(std::size_t{0});
}

}  // namespace

Metadata Metadata::of_new_table(const Definition& definition, std::string location, TimePoint now) {
  Metadata metadata{.uuid = new_uuid(),
                    .location = std::move(location),
                    .updated = now,
                    .last_column_id = definition.schema.highest_id(),
                    .schemas = {definition.schema},
                    .current_schema_id = definition.schema.id,
                    .specs = {definition.spec},
                    .default_spec_id = definition.spec.id,
                    .properties = definition.properties,
                    .rest = std::make_shared<const json>(json::object())};
  metadata.properties.emplace(log_size_property, our_log_size);
  metadata.properties.emplace(delete_after_commit_property, "true");
  return metadata;
}

Metadata Metadata::after(const Update& update, TimePoint now) const {
  Metadata next = *this;
  next.file.clear();
  next.updated = std::max(updated, now);
  if (update.schema) {
    if (std::ranges::find(schemas, update.schema->id, &Schema::id) == schemas.end()) {
      next.schemas.push_back(*update.schema);
    }
    next.current_schema_id = update.schema->id;
    next.last_column_id = std::max(last_column_id, update.schema->highest_id());
  }
  for (const std::string& name : update.removed_properties) next.properties.erase(name);
  for (const auto& [name, value] : update.set_properties) next.properties[name] = value;
  if (update.snapshot) add_snapshot(next, *update.snapshot);

  json others = rest ? *rest : json::object();
  if (!update.expired.empty()) expire(next, others, update.expired);
  log_file(*this, next, others);
  next.rest = std::make_shared<const json>(std::move(others));
  return next;
}

}  // namespace streammill::lake
