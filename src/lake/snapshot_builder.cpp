#include "lake/snapshot_builder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <random>
#include <ranges>
#include <tuple>

#include "base/bytes.h"
#include "base/text.h"

namespace streammill::lake {
namespace {

using Status = Entry::Status;

// Manifests of 1 to 7 files are one tier, those of 8 to 63 the next, and those of 64 to 511 the
// last. Eight of a tier merge, so an entry is rewritten three times however large the table grows.
constexpr int bits_a_tier = 3;
constexpr std::size_t tier_size = 8;
constexpr std::int64_t full_files = 512;
constexpr auto full_bytes = static_cast<std::int64_t>(mebibyte);
constexpr std::size_t max_entries = 4096;
/// For one commit, as another engine may have left thousands.
constexpr std::size_t max_merged = 64;

/// Small enough to pass through JSON as a double.
SnapshotId new_snapshot_id() {
  std::random_device random;
  return std::uniform_int_distribution<SnapshotId>(1, (SnapshotId{1} << 53) - 1)(random);
}

Entry carried_over(Entry entry) {
  entry.status = Status::existing;
  entry.keeps_sequence = false;
  return entry;
}

struct Counts {
  std::int64_t data_files = 0;
  std::int64_t records = 0;
  std::int64_t delete_files = 0;
  std::int64_t position_deletes = 0;
  std::int64_t equality_deletes = 0;
  std::int64_t files_size = 0;

  void add(const DataFile& file) {
    (file.content == Content::data ? data_files : delete_files) += 1;
    if (file.content == Content::data) records += file.rows;
    if (file.content == Content::position_deletes) position_deletes += file.rows;
    if (file.content == Content::equality_deletes) equality_deletes += file.rows;
    files_size += file.bytes;
  }
};

struct Counter {
  std::string_view name;
  std::string_view removal;
  std::int64_t Counts::* member;
};

constexpr auto counters = std::to_array<Counter>({
    {"data-files", "deleted", &Counts::data_files},
    {"records", "deleted", &Counts::records},
    {"delete-files", "removed", &Counts::delete_files},
    {"position-deletes", "removed", &Counts::position_deletes},
    {"equality-deletes", "removed", &Counts::equality_deletes},
    {"files-size", "removed", &Counts::files_size},
});

/// Deletes outlive the files that they are for, so Iceberg's own totals do not give the rows.
constexpr std::string_view live_rows_name = "streammill.live-records";

/// Nothing if the snapshot's writer kept no such total.
std::optional<std::int64_t> total_in(const Snapshot* snapshot, const std::string& name) {
  if (!snapshot) return 0;
  const auto text = snapshot->summary.find(name);
  if (text == snapshot->summary.end()) return std::nullopt;
  std::int64_t total = -1;
  std::from_chars(text->second.data(), std::to_address(text->second.end()), total);
  return total < 0 || total > INT64_MAX / 2 ? std::nullopt : std::optional(total);
}

}  // namespace

bool belongs_to_version(std::string_view name) {
  return name.starts_with(property::checkpoint_prefix) || name == property::key ||
         name == property::cdc;
}

std::optional<std::int64_t> rows_in(const Snapshot* snapshot) {
  const bool has_deletes = total_in(snapshot, "total-position-deletes") > 0 ||
                           total_in(snapshot, "total-equality-deletes") > 0;
  return total_in(snapshot, std::string(has_deletes ? live_rows_name : "total-records"));
}

struct SnapshotBuilder::Tally {
  Counts added;
  Counts removed;

  [[nodiscard]] std::string operation(const Commit& change) const {
    if (change.keeps_rows) return "replace";
    if (change.restores) return "overwrite";
    if (added.delete_files + removed.data_files + removed.delete_files == 0) return "append";
    return added.data_files > 0 ? "overwrite" : "delete";
  }

  [[nodiscard]] Properties summary(const Commit& change, const Snapshot* parent) const {
    Properties result{{"operation", operation(change)}, {"engine-name", "streammill"}};
    for (const auto& [name, removal, member] : counters) {
      if (added.*member > 0) result[fmt("added-{}", name)] = std::to_string(added.*member);
      if (removed.*member > 0)
        result[fmt("{}-{}", removal, name)] = std::to_string(removed.*member);
      const std::string total = fmt("total-{}", name);
      const auto before = total_in(parent, total);
      if (before && *before + added.*member >= removed.*member) {
        result[total] = std::to_string(*before + added.*member - removed.*member);
      }
    }
    const auto rows = live_rows(change, parent);
    if (rows && result.contains("total-position-deletes") &&
        result["total-position-deletes"] != "0")
      result[std::string(live_rows_name)] = std::to_string(*rows);
    return result;
  }

  /// A new delete of ours is always for a row that was live.
  [[nodiscard]] std::optional<std::int64_t> live_rows(const Commit& change,
                                                      const Snapshot* parent) const {
    if (change.live_rows) return change.live_rows;
    const auto before = rows_in(parent);
    if (!before || change.keeps_rows) return before;
    if (removed.data_files + removed.delete_files + added.equality_deletes > 0) return std::nullopt;
    return *before + added.records - added.position_deletes;
  }
};

SnapshotBuilder::SnapshotBuilder(Table& table, const Commit& change)
    : table_(&table), change_(&change), snapshot_{.id = new_snapshot_id()} {
  for (const DataFile& file : change.added) unsynced_.push_back(file.path);
}

Snapshot SnapshotBuilder::build(Call& call) {
  const Metadata& base = table_->metadata();
  const Snapshot* head = base.head();
  const Snapshot* parent = find_parent();
  snapshot_.parent = parent ? std::optional(parent->id) : std::nullopt;
  snapshot_.sequence = base.last_sequence + 1;
  snapshot_.schema_id = change_->schema ? change_->schema->id : base.current_schema_id;
  manifests_.clear();

  Tally tally;
  for (const DataFile& file : change_->added) tally.added.add(file);
  const auto added = [this] {
    std::vector<Entry> entries;
    for (const DataFile& file : change_->added) {
      const auto older = change_->data_sequences.find(file.path);
      const bool is_older = older != change_->data_sequences.end();
      entries.push_back(
          {.sequence = is_older ? older->second : 0, .keeps_sequence = is_older, .file = file});
    }
    return entries;
  };
  list("added", added, call);
  std::vector<Manifest> kept = keep_or_remove(change_->removed, tally, call);
  merge(kept, call);
  manifests_.insert(manifests_.end(), kept.begin(), kept.end());

  snapshot_.summary = tally.summary(*change_, parent);
  snapshot_.manifest_list = store(encode_manifest_list(manifests_, snapshot_), "-list.avro", call);
  table_->lake().files->sync(unsynced_, call);
  unsynced_.clear();
  snapshot_.time =
      std::max({table_->lake().clock->now(), base.updated, head ? head->time : TimePoint()});
  return snapshot_;
}

std::vector<std::string> SnapshotBuilder::finish() {
  std::set<std::string> used{snapshot_.manifest_list};
  for (const Manifest& manifest : manifests_) used.insert(manifest.path);
  table_->remember(snapshot_.manifest_list, std::move(manifests_));
  for (auto& [purpose, manifests] : new_manifests_) {
    for (auto& [manifest, entries] : manifests) {
      if (!used.contains(manifest.path)) continue;
      for (Entry& entry : entries) {
        if (entry.status != Status::added) continue;
        entry.snapshot = snapshot_.id;
        entry.file_sequence = snapshot_.sequence;
        if (!entry.keeps_sequence) entry.sequence = snapshot_.sequence;
      }
      table_->remember(manifest.path, std::move(entries));
    }
  }
  std::vector<std::string> unused = written_;
  std::erase_if(unused, [&](const std::string& path) { return used.contains(path); });
  return unused;
}

const Snapshot* SnapshotBuilder::find_parent() const {
  const Metadata& base = table_->metadata();
  if (!change_->restores) return base.head();
  if (const Snapshot* restored = base.snapshot(*change_->restores)) return restored;
  throw Error(ErrorCode::commit_conflict,
              fmt("version {} of the table {} has expired. Choose a later one.", *change_->restores,
                  in_quotes(table_->name().text())));
}

/// The parent's manifests that have live files, each with its counts.
std::vector<Manifest> SnapshotBuilder::live_manifests(Call& call) {
  const Snapshot* parent = find_parent();
  if (!parent) return {};
  std::vector<Manifest> manifests = *table_->manifests(*parent, call);
  for (Manifest& manifest : manifests) {
    if (manifest.live_files() > 0 || manifest.is_spent()) continue;
    const auto entries = table_->entries(manifest, call);
    for (const Entry& entry : *entries) manifest.count(entry);
  }
  std::erase_if(manifests, [](const Manifest& manifest) { return manifest.live_files() == 0; });
  return manifests;
}

/// Lists a rewrite of each manifest that loses a file, and returns the others.
std::vector<Manifest> SnapshotBuilder::keep_or_remove(const std::set<std::string>& removed,
                                                      Tally& tally, Call& call) {
  std::vector<Manifest> kept;
  std::set<std::string> missing = removed;
  const auto goes = [&](const Entry& entry) {
    return entry.status != Status::deleted &&
           (change_->removes_all || removed.contains(entry.file.path));
  };
  for (Manifest& manifest : live_manifests(call)) {
    const auto entries =
        missing.empty() && !change_->removes_all ? nullptr : table_->entries(manifest, call);
    if (!entries || std::ranges::none_of(*entries, goes)) {
      kept.push_back(std::move(manifest));
      continue;
    }
    std::vector<Entry> rewritten;
    for (const Entry& entry : *entries) {
      if (entry.status == Status::deleted) continue;
      rewritten.push_back(carried_over(entry));
      if (!goes(entry)) continue;
      // Other engines look for this record when they check their own commits against ours.
      rewritten.back().status = Status::deleted;
      rewritten.back().snapshot = snapshot_.id;
      tally.removed.add(entry.file);
      missing.erase(entry.file.path);
    }
    list("rewritten " + manifest.path, [&] { return std::move(rewritten); }, call);
  }
  if (!missing.empty()) {
    throw Error(ErrorCode::commit_conflict,
                fmt("another writer has removed {} from the table {}. Try again.",
                    printable(*missing.begin()), in_quotes(table_->name().text())));
  }
  return kept;
}

/// Takes the manifests of each full tier out of `manifests`, and lists their merger.
void SnapshotBuilder::merge(std::vector<Manifest>& manifests, Call& call) {
  const Metadata& base = table_->metadata();
  std::map<std::tuple<int, bool, int>, std::vector<const Manifest*>> tiers;
  for (const Manifest& manifest : manifests) {
    if (manifest.live_files() >= full_files || manifest.bytes >= full_bytes) continue;
    const int bits = std::bit_width(static_cast<std::uint64_t>(manifest.live_files()));
    tiers[{manifest.spec_id, manifest.holds_deletes, (bits - 1) / bits_a_tier}].push_back(
        &manifest);
  }
  std::set<std::string> merged;
  for (std::vector<const Manifest*>& tier : std::views::values(tiers)) {
    tier.resize(std::min(tier.size(), max_merged - merged.size()));
    if (tier.size() < tier_size) continue;
    if (!partition_types(base.spec(tier.front()->spec_id), base.schema(), base)) continue;
    std::string purpose = "merged";
    for (const Manifest* manifest : tier) purpose += " " + *merged.insert(manifest->path).first;
    const auto together = [&] {
      std::vector<Entry> all;
      for (const Manifest* manifest : tier) {
        const auto entries = table_->entries(*manifest, call);
        for (const Entry& entry : *entries) {
          if (entry.status != Status::deleted) all.push_back(carried_over(entry));
        }
      }
      return all;
    };
    list(purpose, together, call);
  }
  std::erase_if(manifests,
                [&](const Manifest& manifest) { return merged.contains(manifest.path); });
}

/// Adds manifests of `entries` to the snapshot, writing them unless an earlier build has.
void SnapshotBuilder::list(const std::string& purpose,
                           const std::function<std::vector<Entry>()>& entries, Call& call) {
  if (!new_manifests_.contains(purpose)) {
    const Metadata& base = table_->metadata();
    std::map<std::pair<bool, int>, std::vector<std::vector<Entry>>> kinds;
    for (Entry& entry : entries()) {
      auto& parts = kinds[{entry.file.content != Content::data, entry.file.partition.spec_id}];
      if (parts.empty() || parts.back().size() == max_entries) parts.emplace_back();
      parts.back().push_back(std::move(entry));
    }
    std::vector<NewManifest>& made = new_manifests_[purpose];
    for (auto& [kind, parts] : kinds) {
      for (std::vector<Entry>& part : parts) {
        // Each build has another sequence number, which only the manifest list holds.
        EncodedManifest encoded =
            encode_manifest(part, {.id = snapshot_.id, .sequence = INT64_MAX},
                            change_->schema ? *change_->schema : base.schema(), base);
        encoded.manifest.path = store(encoded.bytes, "-manifest.avro", call);
        made.push_back({.manifest = std::move(encoded.manifest), .entries = std::move(part)});
      }
    }
  }
  for (const NewManifest& made : new_manifests_[purpose]) {
    Manifest& manifest = manifests_.emplace_back(made.manifest);
    manifest.sequence = snapshot_.sequence;
    manifest.min_sequence = std::min(manifest.min_sequence, snapshot_.sequence);
  }
}

std::string SnapshotBuilder::store(std::string_view bytes, std::string_view suffix, Call& call) {
  std::string path = table_->new_metadata_path(suffix);
  written_.push_back(path);
  unsynced_.push_back(path);
  table_->lake().files->write(path, bytes, call);
  return path;
}

}  // namespace streammill::lake
