#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "lake/partition.h"
#include "lake/properties.h"
#include "lake/schema.h"

namespace streammill::lake {

using SnapshotId = std::int64_t;

constexpr std::string_view main_branch = "main";

/// If "true", a commit deletes the metadata files that fall out of the log.
constexpr std::string_view delete_after_commit_property =
    "write.metadata.delete-after-commit.enabled";

/// In a snapshot's summary: the Schema::fingerprint() of its schema, where its id was a guess.
constexpr std::string_view schema_fingerprint_key = "streammill.schema";

struct Snapshot {
  SnapshotId id = 0;
  std::optional<SnapshotId> parent;
  std::int64_t sequence = 0;
  TimePoint time;
  std::string manifest_list;
  /// Has "operation".
  Properties summary;
  std::optional<int> schema_id;

  [[nodiscard]] nlohmann::json to_json() const;
};

struct Ref {
  SnapshotId snapshot = 0;
  bool is_tag = false;
};

/// When `main` moved to a snapshot.
struct HistoryEntry {
  TimePoint time;
  SnapshotId snapshot = 0;
};

/// What a new table is made of.
struct Definition {
  Schema schema;
  PartitionSpec spec;
  Properties properties;
};

/// One atomic step from some metadata to the next.
struct Update {
  /// Becomes the current one. It is added, unless the table has a schema of its id.
  std::optional<Schema> schema;
  /// Is added, and becomes the head of `main`.
  std::optional<Snapshot> snapshot;
  Properties set_properties;
  std::set<std::string> removed_properties;
  std::set<SnapshotId> expired;
};

/// A table's metadata file. What streammill does not use, it keeps and writes back.
struct Metadata {
  /// Where it is stored. Differs after every commit.
  std::string file;
  int format_version = 2;
  std::string uuid;
  /// Without a slash at its end.
  std::string location;
  std::int64_t last_sequence = 0;
  TimePoint updated;
  FieldId last_column_id = 0;
  std::vector<Schema> schemas;
  int current_schema_id = 0;
  std::vector<PartitionSpec> specs;
  int default_spec_id = 0;
  Properties properties;
  /// By sequence, then time.
  std::vector<Snapshot> snapshots;
  std::map<std::string, Ref> refs;
  std::vector<HistoryEntry> history;
  /// The document's other members.
  std::shared_ptr<const nlohmann::json> rest;

  /// Throws unsupported_table for what is damaged, or of a later format version.
  static Metadata from_json(const nlohmann::json& document, std::string file);
  [[nodiscard]] nlohmann::json to_json() const;

  static Metadata of_new_table(const Definition& definition, std::string location, TimePoint now);
  /// Its `file` is left empty. No time steps back, the snapshot's included, and a snapshot that a
  /// branch or tag names does not expire.
  [[nodiscard]] Metadata after(const Update& update, TimePoint now) const;

  /// These three throw unsupported_table if there is none.
  [[nodiscard]] const Schema& schema() const { return schema(current_schema_id); }
  [[nodiscard]] const Schema& schema(int id) const;
  [[nodiscard]] const PartitionSpec& spec(int id) const;
  /// The schema that a snapshot was written with.
  [[nodiscard]] const Schema& schema_of(const Snapshot& snapshot) const;
  /// An id that no schema has.
  [[nodiscard]] int next_schema_id() const;

  /// These three give null if there is none.
  [[nodiscard]] const Snapshot* head() const;
  [[nodiscard]] const Snapshot* snapshot(SnapshotId id) const;
  [[nodiscard]] const Snapshot* snapshot_at(TimePoint time) const;

  /// "" if it is not set.
  [[nodiscard]] std::string property(std::string_view name) const;
  /// The columns of property::key. Empty if it is not set.
  [[nodiscard]] std::vector<std::string> key() const;
  /// The earlier metadata files that its log names, oldest first.
  [[nodiscard]] std::vector<std::string> earlier_files() const;
};

using MetadataPointer = std::shared_ptr<const Metadata>;

/// A random UUID, with its dashes.
std::string new_uuid();

}  // namespace streammill::lake
