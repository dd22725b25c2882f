#include "lake/vacuum.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/text.h"
#include "lake/commit.h"
#include "lake/file_names.h"
#include "lake/maintenance/deletion_lists.h"
#include "lake/maintenance/references.h"
#include "lake/metadata_files.h"
#include "lake/retry.h"

namespace streammill::lake {
namespace {

constexpr int attempts = 10;

/// Without their folders, which engines and links can spell in many ways.
using Names = std::set<std::string, std::less<>>;

[[noreturn]] void refuse(const Table& table, std::string_view reason) {
  throw Error(ErrorCode::unsupported_table,
              fmt("cannot vacuum {}: {}", in_quotes(table.name().text()), reason));
}

void require_collectable(const Table& table) {
  if (collects_garbage(table.metadata())) return;
  refuse(table,
         "its gc.enabled is false, which says that another table uses its files. If none does, "
         "remove that property.");
}

/// Where its writers put files, or once did. Each ends in a slash.
std::set<std::string> folders_of(const Metadata& table) {
  std::set<std::string> folders{table.location + "/data/", table.location + "/metadata/"};
  for (const std::string_view name : {"write.data.path", "write.metadata.path"}) {
    const std::string folder = table.property(name);
    if (!folder.empty()) folders.insert(folder.ends_with('/') ? folder : folder + '/');
  }
  return folders;
}

bool is_under(std::string_view location, std::string_view folder) {
  return plain_spelling(location).starts_with(plain_spelling(folder));
}

/// What Hadoop hides, and the lists of files to be deleted, are never ours to judge.
bool is_judged(const Metadata& table, const std::string& location) {
  const std::optional<std::string> path = path_within(table, location);
  const std::string_view name = file_name_of(location);
  // A REST catalog need not say which metadata file is the current one.
  if (name.ends_with(metadata_suffix) && !table.file.ends_with(metadata_suffix)) return false;
  return path && !path->starts_with("metadata/expired-") && !name.starts_with('.') &&
         !name.starts_with('_') && name != "version-hint.text";
}

std::vector<StoredFile> stored_files(const Table& table, Call& call) {
  const Metadata& metadata = table.metadata();
  std::map<std::string, StoredFile> found;
  for (const std::string& folder : folders_of(metadata)) {
    if (!is_under(folder, metadata.location + '/')) continue;
    for (StoredFile& file : inventory_of(*table.lake().files, folder, call)) {
      if (!is_judged(metadata, file.location)) continue;
      const std::string place = plain_spelling(file.location);
      found.emplace(place, std::move(file));
    }
  }
  std::vector<StoredFile> files;
  files.reserve(found.size());
  for (auto& [place, file] : found) files.push_back(std::move(file));
  return files;
}

/// Any string may be a path: engines name their own files in properties and members of their own.
void add_strings(const nlohmann::json& value, Names& names) {
  if (value.is_string()) names.emplace(file_name_of(value.get_ref<const std::string&>()));
  if (!value.is_structured()) return;
  for (const nlohmann::json& member : value) add_strings(member, names);
}

void add_needs(Table& table, Names& names, Call& call) {
  const Metadata& metadata = table.metadata();
  names.emplace(file_name_of(metadata.file));
  add_strings(metadata.to_json(), names);
  std::set<std::string> read;
  for (const Snapshot& snapshot : metadata.snapshots) {
    const auto manifests = table.manifests(snapshot, call);
    for (const Manifest& manifest : *manifests) {
      call.check();
      if (!read.insert(manifest.path).second) continue;
      names.emplace(file_name_of(manifest.path));
      const auto entries = table.entries(manifest, call);
      for (const Entry& entry : *entries) {
        if (entry.status != Entry::Status::deleted) names.emplace(file_name_of(entry.file.path));
      }
    }
  }
  // A list is written before its snapshots expire, so one that is read after the metadata has them.
  for (const DeletionList& list : deletion_lists(table, call)) {
    for (const std::string& path : read_deletion_list(table, list.path, call)) {
      names.emplace(file_name_of(path));
    }
  }
}

/// Drops from `files` what the latest metadata leads to.
void drop_needed(Table& table, std::vector<StoredFile>& files, Call& call) {
  Names needed;
  for (int attempt = 1;; ++attempt) {
    table.refresh(call);
    try {
      add_needs(table, needed, call);
      break;
    } catch (const MissingFile& missing) {
      // Another engine deletes files as soon as it has expired their snapshots.
      if (attempt < attempts) continue;
      throw Error(missing.code(), fmt("nothing was removed, as {}", missing.what()));
    }
  }
  std::erase_if(
      files, [&](const StoredFile& file) { return needed.contains(file_name_of(file.location)); });
}

std::set<std::string> territory_of(const Metadata& table) {
  std::set<std::string> folders = folders_of(table);
  folders.insert(table.location + '/');
  return folders;
}

bool overlap(const Metadata& table, const Metadata& other) {
  const std::string ours = table.location + '/';
  return std::ranges::any_of(territory_of(other), [&](const std::string& theirs) {
    return is_under(ours, theirs) || is_under(theirs, ours);
  });
}

/// The catalog's other tables that are in, around or at this one's location.
std::vector<Table> neighbours_of(const Table& table, Call& call) {
  std::vector<Table> neighbours;
  for (const TableName& name : table.lake().catalog->tables(call)) {
    if (name == table.name()) continue;
    try {
      std::optional<Table> other = Table::find(table.lake(), name, call);
      if (other && overlap(table.metadata(), other->metadata())) {
        neighbours.push_back(std::move(*other));
      }
    } catch (const Error& error) {
      // If it is here, its metadata files give it away.
      const ErrorCode code = error.code();
      if (code != ErrorCode::unsupported_table && code != ErrorCode::authorization) throw;
    }
  }
  for (const Table& other : neighbours) {
    if (!have_same_owner(table.metadata(), other.metadata())) continue;
    refuse(table, fmt("{} is the same table under another name, so its writers' files cannot be "
                      "told apart. Take one of the two out of the catalog, leaving its files.",
                      in_quotes(other.name().text())));
  }
  return neighbours;
}

/// Sorts the files that a table does not need by whose they are.
class Judge {
 public:
  enum class Owner : std::uint8_t { this_table, another_table, unknown };

  Judge(const Table& table, std::span<const Table> neighbours, std::span<const StoredFile> files,
        Call& call)
      : table_(table.shared_metadata()), number_(metadata_number(table_->file)) {
    for (const Table& other : neighbours) others_folders_.merge(folders_of(other.metadata()));
    for (const StoredFile& file : files) {
      call.check();
      if (file.location.ends_with(metadata_suffix)) judge_metadata(table, file.location, call);
    }
  }

  [[nodiscard]] Owner owner_of(const std::string& location) const {
    if (stamp_of(*table_, location) || own_metadata_.contains(location)) return Owner::this_table;
    const auto holds_it = [&](const std::string& folder) { return is_under(location, folder); };
    const bool is_anothers = is_stamped(location) || std::ranges::any_of(others_folders_, holds_it);
    return is_anothers ? Owner::another_table : Owner::unknown;
  }

  /// Whether a writer could commit it on the table as it is.
  [[nodiscard]] bool needs_fence(const std::string& location) const {
    // Whoever owns it, as one that is half written does not say.
    if (location.ends_with(metadata_suffix)) return metadata_number(location) > number_;
    return stamp_of(*table_, location) >= fence_of(*table_);
  }

 private:
  void judge_metadata(const Table& table, const std::string& location, Call& call) {
    const std::string uuid = table_uuid_in(*table.lake().files, location, call);
    if (uuid.empty()) return;
    if (uuid != table_->uuid) {
      // A table of another catalog, or one that we cannot read.
      const std::string folder = location.substr(0, location.rfind('/'));
      others_folders_.insert(folder.substr(0, folder.rfind('/') + 1));
      return;
    }
    const std::optional<int> number = metadata_number(location);
    if (!number || !number_) return;
    if (*number - std::int64_t{1} > *number_) {
      refuse(table, fmt("{} is later than what the catalog has, so another catalog writes to this "
                        "table. Vacuum it there. To copy a home folder, use `streammill backup`.",
                        printable(location)));
    }
    own_metadata_.insert(location);
  }

  MetadataPointer table_;
  std::optional<int> number_;
  std::set<std::string> own_metadata_;
  std::set<std::string> others_folders_;
};

/// It takes a snapshot, as the head is all that every catalog compares.
void fence_off(Table& table, std::span<const StoredFile> orphans, Call& call) {
  std::int64_t fence = 0;
  for (const StoredFile& file : orphans) {
    fence = std::max(fence, stamp_of(table.metadata(), file.location).value_or(-1) + 1);
  }
  const auto raise = [&](const Table& current, Update& update) {
    require_collectable(current);
    update.set_properties[std::string(fence_property)] =
        std::to_string(std::max(fence, fence_of(current.metadata())));
  };
  retry_conflicts(table, attempts, call, [&] {
    commit(table,
           {.base_schema_id = table.metadata().current_schema_id,
            .keeps_rows = true,
            .prepare = raise},
           call);
  });
}

}  // namespace

std::int64_t Vacuumed::bytes() const {
  std::int64_t total = 0;
  for (const StoredFile& file : orphans) total += file.bytes;
  return total;
}

Vacuumed vacuum(Table& table, const VacuumOptions& options, Call& call) {
  table.refresh(call);
  require_collectable(table);
  const TimePoint began = table.lake().clock->now();
  std::vector<StoredFile> files = stored_files(table, call);
  drop_needed(table, files, call);
  if (files.empty()) return {};
  std::vector<Table> neighbours = neighbours_of(table, call);
  for (Table& other : neighbours) drop_needed(other, files, call);

  const Judge judge(table, neighbours, files, call);
  Vacuumed result;
  for (StoredFile& file : files) {
    const Judge::Owner owner = judge.owner_of(file.location);
    if (owner == Judge::Owner::another_table) continue;
    if (owner == Judge::Owner::unknown && !options.takes_foreign) {
      ++result.foreign;
    } else if (options.older_than > Duration::zero() && began - file.written < options.older_than) {
      ++result.too_young;
    } else {
      result.orphans.push_back(std::move(file));
    }
  }
  if (options.dry_run) return result;

  const auto is_unfenced = [&](const StoredFile& file) { return judge.needs_fence(file.location); };
  if (std::ranges::any_of(result.orphans, is_unfenced)) {
    fence_off(table, result.orphans, call);
    // Their writers may have got in ahead of the fence.
    drop_needed(table, result.orphans, call);
  }
  for (const StoredFile& file : result.orphans) {
    call.check();
    table.lake().files->remove(file.location, call);
  }
  return result;
}

}  // namespace streammill::lake
