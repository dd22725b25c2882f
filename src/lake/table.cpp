#include "lake/table.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <variant>

#include "base/bytes.h"
#include "base/text.h"
#include "lake/file_names.h"
#include "lake/parquet_file.h"

namespace streammill::lake {
namespace {

using Manifests = std::vector<Manifest>;
using Entries = std::vector<Entry>;

/// What the cache keeps of files that the head does not need. It grows to twice that between
/// sweeps.
constexpr std::size_t spare_bytes = 8 * mebibyte;
constexpr std::size_t overhead_bytes = 256;

std::size_t size_of(const Manifests& manifests) {
  return manifests.size() * (sizeof(Manifest) + overhead_bytes);
}

std::size_t size_of(const Entries& entries) {
  std::size_t bytes = 0;
  for (const Entry& entry : entries) {
    bytes += sizeof entry + (overhead_bytes * (1 + entry.file.stats.size()));
  }
  return bytes;
}

std::size_t size_of(const Deletes& deletes) {
  std::size_t bytes = 0;
  for (const auto& [path, positions] : deletes) {
    bytes += overhead_bytes + (positions.capacity() * sizeof(std::int64_t));
  }
  return bytes;
}

void add_deletes(const arrow::RecordBatch& rows, Deletes& deletes) {
  const arrow::StringArray paths(rows.column_data(0));
  const arrow::Int64Array positions(rows.column_data(1));
  auto target = deletes.end();
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    if (target == deletes.end() || target->first != paths.GetView(row)) {
      target = deletes.try_emplace(paths.GetString(row)).first;
    }
    target->second.push_back(positions.Value(row));
  }
}

Deletes read_deletes(const Table& table, const DataFile& delete_file, Call& call) {
  ParquetFile file(table, delete_file, position_delete_schema().columns, call);
  Deletes deletes;
  for (int group = 0; group < file.group_count(); ++group) {
    ParquetFile::Group rows = file.open(group, call);
    while (const auto batch = file.next(rows, call)) add_deletes(*batch, deletes);
  }
  for (auto& [path, positions] : deletes) {
    if (!std::ranges::is_sorted(positions)) std::ranges::sort(positions);
  }
  return deletes;
}

std::string folder_of(const Metadata& table, std::string_view property, std::string_view name) {
  std::string folder = table.property(property);
  while (folder.ends_with('/')) folder.pop_back();
  return folder.empty() ? fmt("{}/{}", table.location, name) : folder;
}

}  // namespace

/// Copies of a table share it, and may be on different threads.
struct Table::Cache {
  template <class Contents>
  std::shared_ptr<const Contents> find(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return use<Contents>(path, ++uses_);
  }

  template <class Contents>
  std::shared_ptr<const Contents> add(const std::string& path, Contents contents,
                                      const Metadata& table) {
    const std::size_t bytes = overhead_bytes + size_of(contents);
    auto shared = std::make_shared<const Contents>(std::move(contents));
    const std::scoped_lock lock(mutex_);
    if (added_bytes_ > spare_bytes) sweep(table);
    files_[path] = {.contents = shared, .bytes = bytes, .last_use = ++uses_};
    added_bytes_ += bytes;
    return shared;
  }

 private:
  struct File {
    std::variant<std::shared_ptr<const Manifests>, std::shared_ptr<const Entries>,
                 std::shared_ptr<const Deletes>>
        contents;
    std::size_t bytes = 0;
    std::uint64_t last_use = 0;
  };

  template <class Contents>
  std::shared_ptr<const Contents> use(const std::string& path, std::uint64_t now) {
    const auto found = files_.find(path);
    if (found == files_.end()) return nullptr;
    found->second.last_use = now;
    const auto* contents = std::get_if<std::shared_ptr<const Contents>>(&found->second.contents);
    return contents ? *contents : nullptr;
  }

  void use_all_of(const Manifests& manifests, std::uint64_t now) {
    for (const Manifest& manifest : manifests) {
      const auto entries = use<Entries>(manifest.path, now);
      if (!entries || !manifest.holds_deletes) continue;
      for (const Entry& entry : *entries) {
        if (entry.status != Entry::Status::deleted) use<Deletes>(entry.file.path, now);
      }
    }
  }

  void sweep(const Metadata& table) {
    const std::uint64_t now = ++uses_;
    // If the head's list has yet to be read, the newest that has been says most of what it needs.
    for (const Snapshot* snapshot = table.head(); snapshot != nullptr;) {
      if (const auto manifests = use<Manifests>(snapshot->manifest_list, now)) {
        use_all_of(*manifests, now);
        break;
      }
      const Snapshot* parent = snapshot->parent ? table.snapshot(*snapshot->parent) : nullptr;
      snapshot = parent != nullptr && parent < snapshot ? parent : nullptr;
    }
    std::map<std::uint64_t, std::size_t, std::greater<>> others;
    for (const auto& [path, file] : files_) {
      if (file.last_use != now) others[file.last_use] += file.bytes;
    }
    std::uint64_t oldest_kept = now;
    std::size_t kept = 0;
    for (const auto& [last_use, bytes] : others) {
      kept += bytes;
      if (kept <= spare_bytes) oldest_kept = last_use;
    }
    std::erase_if(files_, [&](const auto& file) { return file.second.last_use < oldest_kept; });
    added_bytes_ = 0;
  }

  std::mutex mutex_;
  std::unordered_map<std::string, File> files_;
  std::uint64_t uses_ = 0;
  std::size_t added_bytes_ = 0;
};

const Schema& position_delete_schema() {
  static const Schema schema{
      .columns = arrow::schema(
          {with_id(arrow::Field("file_path", arrow::utf8(), false), deleted_path_id),
           with_id(arrow::Field("pos", arrow::int64(), false), deleted_position_id)})};
  return schema;
}

Table::Table(Lake lake, TableName name, MetadataPointer metadata)
    : lake_(std::move(lake)),
      name_(std::move(name)),
      metadata_(std::move(metadata)),
      cache_(std::make_shared<Cache>()) {}

std::optional<Table> Table::find(const Lake& lake, const TableName& name, Call& call) {
  MetadataPointer metadata = lake.catalog->load(name, nullptr, call);
  if (!metadata) return std::nullopt;
  return Table(lake, name, std::move(metadata));
}

Table Table::open(const Lake& lake, const TableName& name, Call& call) {
  if (auto table = find(lake, name, call)) return std::move(*table);
  std::vector<std::string> known;
  std::string advice;
  for (const TableName& other : lake.catalog->tables(call)) {
    // A shared namespace alone would make any two short names look alike.
    if (!did_you_mean(name.name, {&other.name, 1}).empty()) known.push_back(other.text());
    if (other.name == name.name) advice = fmt(" Did you mean {}?", in_quotes(other.text()));
  }
  if (advice.empty()) advice = did_you_mean(name.text(), known);
  if (advice.empty()) advice = " `streammill table list` shows those that there are.";
  throw Error(ErrorCode::table_not_found,
              fmt("there is no table {}.{}", in_quotes(name.text()), advice));
}

Table Table::create(const Lake& lake, const TableName& name, const Definition& definition,
                    Call& call) {
  try {
    return {lake, name, lake.catalog->create(name, definition, call)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::commit_conflict && error.code() != ErrorCode::commit_unknown) {
      throw;
    }
    if (auto table = find(lake, name, call)) return std::move(*table);
    throw;
  }
}

void Table::refresh(Call& call) {
  MetadataPointer current = lake_.catalog->load(name_, metadata_, call);
  // Version 1 may have no uuid until its next commit.
  if (!current || (current->uuid != metadata_->uuid && !metadata_->uuid.empty())) {
    throw Error(ErrorCode::table_not_found,
                fmt("the table {} was dropped while in use{}. Start again.",
                    in_quotes(name_.text()), current ? ", and another has taken its name" : ""));
  }
  metadata_ = std::move(current);
}

void Table::update(const Update& update, Call& call) {
  metadata_ = lake_.catalog->commit(name_, *metadata_, update, call);
}

void Table::require_writable() const {
  const Metadata& table = *metadata_;
  const auto refuse = [this](std::string_view reason) {
    throw Error(ErrorCode::unsupported_table,
                fmt("cannot write to the table {}: {}", in_quotes(name_.text()), reason));
  };
  if (table.format_version < 2) {
    refuse(
        "it is of Iceberg's format version 1. Upgrade it, as with ALTER TABLE … SET TBLPROPERTIES "
        "('format-version' = '2') in Spark, or upgrade_table_version(2) in pyiceberg.");
  }
  if (!table.property("encryption.key-id").empty()) {
    refuse("it is encrypted, which streammill does not support. Write to another table.");
  }
  const PartitionSpec& spec = table.spec(table.default_spec_id);
  if (!partition_types(spec, table.schema(), table)) {
    refuse(
        fmt("it is partitioned by {}, which streammill cannot compute. Change its partitions "
            "with the engine that made it, or write to another table.",
            in_quotes(join(spec.terms(table.schema()), ", "))));
  }
}

std::shared_ptr<const Manifests> Table::manifests(const Snapshot& snapshot, Call& call) {
  const std::string& path = snapshot.manifest_list;
  if (auto known = cache_->find<Manifests>(path)) return known;
  const auto bytes = lake_.files->read(path, std::nullopt, call);
  Manifests manifests = decode_manifest_list(std::string_view(*bytes), path);
  // A list that is cut after its header is still good Avro.
  const auto files = snapshot.summary.find("total-data-files");
  if (manifests.empty() && files != snapshot.summary.end() && files->second != "0") {
    throw Error(ErrorCode::unsupported_table,
                fmt("the manifest list {} is cut short. Restore the file, or read an earlier "
                    "version of the table.",
                    printable(path)));
  }
  return cache_->add(path, std::move(manifests), *metadata_);
}

std::shared_ptr<const Entries> Table::entries(const Manifest& manifest, Call& call) {
  if (auto known = cache_->find<Entries>(manifest.path)) return known;
  const auto bytes = lake_.files->read(manifest.path, std::nullopt, call);
  return cache_->add(manifest.path, decode_manifest(std::string_view(*bytes), manifest, *metadata_),
                     *metadata_);
}

std::shared_ptr<const Deletes> Table::deletes(const DataFile& delete_file, Call& call) {
  if (auto known = cache_->find<Deletes>(delete_file.path)) return known;
  return cache_->add(delete_file.path, read_deletes(*this, delete_file, call), *metadata_);
}

void Table::remember(const std::string& path, Manifests manifests) const {
  cache_->add(path, std::move(manifests), *metadata_);
}

void Table::remember(const std::string& path, Entries entries) const {
  cache_->add(path, std::move(entries), *metadata_);
}

void Table::remember(const std::string& path, Deletes deletes) const {
  cache_->add(path, std::move(deletes), *metadata_);
}

std::string Table::new_data_path() const {
  return fmt("{}/{}.parquet", folder_of(*metadata_, "write.data.path", "data"),
             new_file_name(*metadata_, lake_.clock->now()));
}

std::string Table::new_metadata_path(std::string_view suffix) const {
  return fmt("{}/{}{}", folder_of(*metadata_, "write.metadata.path", "metadata"),
             new_file_name(*metadata_, lake_.clock->now()), suffix);
}

}  // namespace streammill::lake
