#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lake/metadata.h"

namespace streammill::lake {

enum class Content : std::uint8_t { data, position_deletes, equality_deletes };

/// The fields of a file of position deletes.
constexpr FieldId deleted_path_id = 2147483546;
constexpr FieldId deleted_position_id = 2147483545;

struct ColumnStats {
  std::optional<std::int64_t> bytes;
  /// Nulls and NaNs included.
  std::optional<std::int64_t> values;
  std::optional<std::int64_t> nulls;
  std::optional<std::int64_t> nans;
  /// In Iceberg's single-value binary form, which lake/values.h reads.
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

/// A file of rows or of deletes.
struct DataFile {
  Content content = Content::data;
  std::string path;
  std::string format = "PARQUET";
  Partition partition;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  std::map<FieldId, ColumnStats> stats;
  std::vector<std::int64_t> split_offsets;
  std::vector<FieldId> equality_ids;
  std::optional<int> sort_order_id;
  std::optional<std::string> key_metadata;
  /// The one file that all of these deletes are in.
  std::optional<std::string> referenced_file;
};

struct Entry {
  enum class Status : std::uint8_t { existing, added, deleted };

  Status status = Status::added;
  SnapshotId snapshot = 0;
  /// Reading fills in what is inherited. Writing leaves both out for an added entry.
  std::int64_t sequence = 0;
  std::int64_t file_sequence = 0;
  /// Has `sequence` written even for an added entry, as for rows that a compaction has moved.
  bool keeps_sequence = false;
  DataFile file;
};

/// What a manifest's partitions span in one field.
struct PartitionSummary {
  bool has_null = false;
  std::optional<bool> has_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

/// A manifest, as a manifest list describes it.
struct Manifest {
  struct Count {
    std::int64_t files = 0;
    std::int64_t rows = 0;
  };

  std::string path;
  std::int64_t bytes = 0;
  int spec_id = 0;
  bool holds_deletes = false;
  std::int64_t sequence = 0;
  std::int64_t min_sequence = 0;
  SnapshotId added_by = 0;
  Count added;
  Count existing;
  Count deleted;
  std::vector<PartitionSummary> partitions;

  /// Version 1 may leave the counts out, and all are then 0.
  [[nodiscard]] std::int64_t live_files() const { return added.files + existing.files; }
  /// Whether the counts show that it only records removals.
  [[nodiscard]] bool is_spent() const { return live_files() == 0 && deleted.files > 0; }
  void count(const Entry& entry);
};

/// The type of each of a spec's values, by `schema` or else by an older one that has its columns.
/// Nothing if a transform is unknown.
std::optional<arrow::FieldVector> partition_types(const PartitionSpec& spec, const Schema& schema,
                                                  const Metadata& table);

/// Both throw unsupported_table for what is damaged.
std::vector<Manifest> decode_manifest_list(std::string_view bytes, const std::string& path);
std::vector<Entry> decode_manifest(std::string_view bytes, const Manifest& manifest,
                                   const Metadata& table);

std::string encode_manifest_list(std::span<const Manifest> manifests, const Snapshot& snapshot);

struct EncodedManifest {
  /// All but its path.
  Manifest manifest;
  std::string bytes;
};

/// The entries, of which there are some, share a spec and are all data or all deletes.
EncodedManifest encode_manifest(std::span<const Entry> entries, const Snapshot& snapshot,
                                const Schema& schema, const Metadata& table);

}  // namespace streammill::lake
