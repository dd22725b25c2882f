#include "lake/relocation.h"

#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/text.h"
#include "lake/data_files.h"
#include "lake/file_names.h"
#include "lake/json_text.h"
#include "lake/local_store.h"
#include "lake/maintenance/references.h"
#include "lake/metadata_files.h"
#include "lake/parquet_file.h"

namespace streammill::lake {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Keeps in a local folder the files that a table has under other names.
class FolderStore final : public FileStore {
 public:
  FolderStore(fs::path folder, MetadataPointer table)
      : folder_(std::move(folder)), table_(std::move(table)) {}

  [[nodiscard]] fs::path path_of(const std::string& location) const {
    return folder_ / path_in_copy(*table_, location);
  }

  void write(const std::string& location, std::string_view bytes, Call& call) override {
    local_->write(path_of(location), bytes, call);
  }
  void sync(std::span<const std::string>, Call&) override {}
  std::shared_ptr<arrow::Buffer> read(const std::string& location, std::optional<ByteRange> range,
                                      Call& call) override {
    return local_->read(path_of(location), range, call);
  }
  void remove(const std::string& location, Call& call) override {
    local_->remove(path_of(location), call);
  }
  std::vector<std::string> list(const std::string&, Call&) override {
    throw Error(ErrorCode::internal, "a table's copy cannot be listed");
  }

 private:
  fs::path folder_;
  MetadataPointer table_;
  std::shared_ptr<FileStore> local_ = local_store();
};

void require_rewritable(const Table& table, const Manifest& manifest) {
  const Metadata& metadata = table.metadata();
  const PartitionSpec& spec = metadata.spec(manifest.spec_id);
  if (partition_types(spec, metadata.schema(), metadata)) return;
  throw Error(ErrorCode::unsupported_table,
              fmt("it is partitioned by {}, which streammill cannot write. Copy it with the engine "
                  "that made it.",
                  in_quotes(join(spec.terms(metadata.schema()), ", "))));
}

Metadata renamed(Metadata table, const std::string& location) {
  table.uuid = uuid_with_owner_of(table);
  table.location = location;
  table.properties[std::string(restored_property)] =
      std::to_string(std::max(wall_clock_now(), table.updated).time_since_epoch().count());
  for (const char* name : {"write.data.path", "write.metadata.path", "write.object-storage.path",
                           "write.folder-storage.path"}) {
    table.properties.erase(name);
  }
  return table;
}

void add_to_total(Snapshot& snapshot, const char* name, std::int64_t amount) {
  const auto found = snapshot.summary.find(name);
  if (found == snapshot.summary.end() || amount == 0) return;
  std::int64_t total = 0;
  std::from_chars(found->second.data(), std::to_address(found->second.end()), total);
  found->second = std::to_string(std::clamp<std::int64_t>(total, 0, INT64_MAX / 2) + amount);
}

class Relocator {
 public:
  Relocator(const TableName& name, const MetadataPointer& original, const MetadataPointer& moved,
            const Relocation& places)
      : from_(std::make_shared<FolderStore>(places.copy, original)),
        to_(std::make_shared<FolderStore>(places.folder, moved)),
        old_({.files = from_, .clock = Clock::system()}, name, original),
        new_({.files = to_, .clock = Clock::system()}, name, moved) {}

  std::string run(Call& call) {
    Metadata table = new_.metadata();
    for (Snapshot& snapshot : table.snapshots) move_snapshot(snapshot, call);
    json document = table.to_json();
    document["metadata-log"] = json::array();
    for (const char* name : {"statistics", "partition-statistics"}) {
      if (document.contains(name)) document[name] = moved_statistics(document[name]);
    }
    std::string file = fmt("{}/metadata/00000-{}{}", table.location, new_uuid(), metadata_suffix);
    to_->write(file, json_text(document), call);
    return file;
  }

 private:
  struct MovedManifest {
    /// Nothing for one without entries.
    std::optional<Manifest> manifest;
    /// Of its live files, as deletes with other paths in them have another size.
    std::int64_t growth = 0;
  };

  [[nodiscard]] std::string new_path(std::string_view location) const {
    return fmt("{}/{}", new_.metadata().location, path_in_copy(old_.metadata(), location));
  }

  /// Returns false if the copy lacks it.
  [[nodiscard]] bool move_file(const std::string& location) const {
    const fs::path target = to_->path_of(new_path(location));
    if (exists(target)) return true;
    if (!exists(from_->path_of(location))) return false;
    create_directories(target.parent_path());
    rename(from_->path_of(location), target);
    return true;
  }

  [[nodiscard]] json moved_statistics(const json& entries) const {
    json kept = json::array();
    for (json entry : entries) {
      const auto path = entry.find("statistics-path");
      if (path == entry.end() || !path->is_string() || !move_file(*path)) continue;
      *path = new_path(path->get<std::string>());
      kept.push_back(std::move(entry));
    }
    return kept;
  }

  DataFile rewritten_deletes(const DataFile& file, Call& call) {
    Deletes deletes;
    const auto original = old_.deletes(file, call);
    for (const auto& [path, positions] : *original) {
      std::vector<std::int64_t>& all = deletes[new_path(path)];
      std::ranges::inplace_merge(all, all.insert(all.end(), positions.begin(), positions.end()));
    }
    return write_deletes(new_, deletes, file.partition, call);
  }

  DataFile moved_file(DataFile file, bool is_live, Call& call) {
    if (const auto known = deletes_.find(file.path); known != deletes_.end()) return known->second;
    if (file.content == Content::position_deletes) {
      if (is_live && file.rows > 0) {
        return deletes_.emplace(file.path, rewritten_deletes(file, call)).first->second;
      }
      file.stats.clear();
      if (file.referenced_file) file.referenced_file = new_path(*file.referenced_file);
    }
    if (is_live && !move_file(file.path)) throw MissingFile(file.path);
    file.path = new_path(file.path);
    return file;
  }

  MovedManifest move_manifest(const Manifest& manifest, Call& call) {
    MovedManifest moved;
    std::vector<Entry> entries = *old_.entries(manifest, call);
    if (entries.empty()) return moved;
    for (Entry& entry : entries) {
      call.check();
      const bool is_live = entry.status != Entry::Status::deleted;
      const std::int64_t bytes = entry.file.bytes;
      entry.file = moved_file(std::move(entry.file), is_live, call);
      entry.keeps_sequence = entry.sequence != manifest.sequence;
      if (is_live) moved.growth += entry.file.bytes - bytes;
    }
    EncodedManifest encoded =
        encode_manifest(entries, {.id = manifest.added_by, .sequence = manifest.sequence},
                        new_.metadata().schema(), new_.metadata());
    encoded.manifest.path = new_path(manifest.path);
    encoded.manifest.min_sequence = manifest.min_sequence;
    to_->write(encoded.manifest.path, encoded.bytes, call);
    moved.manifest = std::move(encoded.manifest);
    return moved;
  }

  void move_snapshot(Snapshot& snapshot, Call& call) {
    std::vector<Manifest> listed;
    std::int64_t growth = 0;
    const auto manifests = old_.manifests(snapshot, call);
    for (const Manifest& manifest : *manifests) {
      if (!manifests_.contains(manifest.path)) {
        manifests_.emplace(manifest.path, move_manifest(manifest, call));
      }
      const MovedManifest& moved = manifests_.at(manifest.path);
      if (moved.manifest) listed.push_back(*moved.manifest);
      growth += moved.growth;
    }
    add_to_total(snapshot, "total-files-size", growth);
    snapshot.manifest_list = new_path(snapshot.manifest_list);
    to_->write(snapshot.manifest_list, encode_manifest_list(listed, snapshot), call);
  }

  std::shared_ptr<FolderStore> from_;
  std::shared_ptr<FolderStore> to_;
  Table old_;
  Table new_;
  /// Both by their old paths.
  std::map<std::string, MovedManifest> manifests_;
  std::map<std::string, DataFile> deletes_;
};

bool is_plain(const std::string& path) {
  return is_utf8(path) && path == printable(path) && path.find('\\') == std::string::npos &&
         std::ranges::none_of(split(path, '/'), [](const std::string& step) {
           return step == "." || step.size() > NAME_MAX;
         });
}

}  // namespace

std::vector<FileToCopy> files_to_copy(Table& table, Call& call) {
  std::vector<FileToCopy> files;
  std::set<std::string> seen;
  const auto add = [&](const std::string& location, std::int64_t bytes) {
    if (!seen.insert(location).second) return false;
    files.push_back({.location = location, .bytes = bytes});
    return true;
  };
  for (const Snapshot& snapshot : table.metadata().snapshots) {
    add(snapshot.manifest_list, 0);
    const auto manifests = table.manifests(snapshot, call);
    for (const Manifest& manifest : *manifests) {
      call.check();
      if (!add(manifest.path, 0)) continue;
      require_rewritable(table, manifest);
      const auto entries = table.entries(manifest, call);
      for (const Entry& entry : *entries) {
        if (entry.status == Entry::Status::deleted) continue;
        if (entry.file.content == Content::position_deletes) require_readable(table, entry.file);
        add(entry.file.path, entry.file.bytes);
      }
    }
  }
  for (std::string& path : statistics_files(table.metadata())) {
    files.push_back({.location = std::move(path), .is_needed = false});
  }
  return files;
}

std::string path_in_copy(const Metadata& table, std::string_view location) {
  if (const auto path = path_within(table, location); path && is_plain(*path)) return *path;
  const std::string place = plain_spelling(location);
  std::string name(file_name_of(place));
  std::erase_if(name, [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
  });
  // The name keeps its end, and the checksum keeps namesakes from two folders apart.
  return fmt("data/{:08x}-{}",
             crc32_z(0, reinterpret_cast<const Bytef*>(place.data()), place.size()),
             name.substr(name.size() - std::min<std::size_t>(name.size(), 200)));
}

std::string relocate(const TableName& name, const Metadata& original, const Relocation& places,
                     Call& call) {
  return Relocator(name, std::make_shared<const Metadata>(original),
                   std::make_shared<const Metadata>(renamed(original, places.location)), places)
      .run(call);
}

}  // namespace streammill::lake
