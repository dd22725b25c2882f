#include "lake/staging.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "lake/commit.h"
#include "lake/file_names.h"
#include "lake/maintenance/references.h"
#include "lake/retry.h"
#include "lake/scan.h"
#include "lake/schema_change.h"
#include "lake/snapshot_builder.h"

namespace streammill::lake {
namespace {

using FieldPointer = std::shared_ptr<arrow::Field>;

constexpr int attempts = 10;
constexpr std::string_view our_prefix = "streammill.";
/// The identity of the staged table that was last published, by which a second try knows the first.
constexpr std::string_view published_property = "streammill.rebuild";
/// Field ids left for the columns that the real table gains meanwhile.
constexpr FieldId spare_ids = 100;

/// `field` with the ids of `real`, or null if their types differ.
FieldPointer with_ids_of(const arrow::Field& field, const arrow::Field& real) {
  arrow::FieldVector nested = nested_fields(*field.type());
  const arrow::FieldVector& real_nested = nested_fields(*real.type());
  if (type_name(field) != type_name(real) || nested.size() != real_nested.size()) return nullptr;
  for (std::size_t index = 0; index < nested.size(); ++index) {
    nested[index] = with_ids_of(*nested[index], *real_nested[index]);
    if (!nested[index]) return nullptr;
  }
  const FieldPointer numbered = with_id(field, id_of(real));
  return nested.empty() ? numbered : numbered->WithType(with_nested_fields(*field.type(), nested));
}

/// `wanted`, with ids that mean nothing else in the real table.
Schema staged_schema(const Schema& wanted, const Metadata& real, FieldId last_id) {
  const Schema& current = real.schema();
  arrow::FieldVector columns;
  for (const FieldPointer& field : wanted.columns->fields()) {
    const FieldPointer namesake = current.columns->GetFieldByName(field->name());
    const FieldPointer same = namesake ? with_ids_of(*field, *namesake) : nullptr;
    columns.push_back(same ? same : with_new_ids(field, last_id));
  }
  // The first rows may lack a column that the table is partitioned by.
  for (const auto& [id, reason] : pinned_fields(real)) {
    const std::vector<int> place = current.place_of(id);
    if (place.empty()) continue;
    const FieldPointer& column = current.columns->field(place[0]);
    if (!arrow::schema(columns)->GetFieldByName(column->name())) columns.push_back(column);
  }
  Schema schema{.columns = arrow::schema(columns)};
  for (const FieldId id : wanted.identifier_ids) {
    schema.identifier_ids.push_back(id_of(*schema.find(wanted.path_of(id))));
  }
  require_pinned_fields(real, schema, "rebuild");
  return schema;
}

void require_same_partitions(const Definition& definition, const Table& real) {
  if (definition.spec.fields.empty()) return;
  const Metadata& metadata = real.metadata();
  const auto wanted = definition.spec.terms(definition.schema);
  const auto current = metadata.spec(metadata.default_spec_id).terms(metadata.schema());
  if (wanted == current) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("a rebuild cannot partition the table {} by {}, as it is {}. Leave the "
                  "partitioning out, or land in a new table.",
                  in_quotes(real.name().text()), in_quotes(join(wanted, ", ")),
                  current.empty() ? "not partitioned"
                                  : "partitioned by " + in_quotes(join(current, ", "))));
}

/// A commit that fails removes the files that it was to add. These must last for another try.
class SparingStore final : public FileStore {
 public:
  SparingStore(std::shared_ptr<FileStore> files, std::set<std::string> spared)
      : files_(std::move(files)), spared_(std::move(spared)) {}

  void write(const std::string& location, std::string_view bytes, Call& call) override {
    files_->write(location, bytes, call);
  }
  void sync(std::span<const std::string> locations, Call& call) override {
    files_->sync(locations, call);
  }
  std::shared_ptr<arrow::Buffer> read(const std::string& location, std::optional<ByteRange> range,
                                      Call& call) override {
    return files_->read(location, range, call);
  }
  void remove(const std::string& location, Call& call) override {
    if (!spared_.contains(location)) files_->remove(location, call);
  }
  std::vector<std::string> list(const std::string& folder, Call& call) override {
    return files_->list(folder, call);
  }

 private:
  std::shared_ptr<FileStore> files_;
  std::set<std::string> spared_;
};

struct Staged {
  /// Both are null until the table is created.
  MetadataPointer metadata;
  MetadataPointer real;
  /// From the first try at that, the real table may hold its files.
  bool may_be_published = false;
  /// Its files' stamps begin here.
  std::int64_t first_stamp = 0;

  /// The staged table's own field ids come after this one.
  [[nodiscard]] FieldId last_real_id() const { return real->last_column_id + spare_ids; }
};

/// Trying again cannot bring the files back, so this is no commit_conflict.
void require_unvacuumed(const Staged& staged, const Metadata& real, const TableName& name) {
  if (fence_of(real) <= staged.first_stamp) return;
  throw Error(ErrorCode::pipeline_stopped,
              fmt("{} was vacuumed during its rebuild, and is as it was. Rebuild it again, and "
                  "give a vacuum an --older-than that is longer than that takes.",
                  in_quotes(name.text())));
}

void copy_properties(const Metadata& staged, const Metadata& real, Update& update) {
  for (const auto& [name, value] : staged.properties) {
    if (name.starts_with(our_prefix) || (name != gc_property && !real.properties.contains(name))) {
      update.set_properties[name] = value;
    }
  }
  update.set_properties[std::string(published_property)] = staged.uuid;
  for (const auto& [name, value] : real.properties) {
    if (name.starts_with(our_prefix) && !update.set_properties.contains(name)) {
      update.removed_properties.insert(name);
    }
  }
  update.set_properties.erase(std::string(fence_property));
  update.removed_properties.erase(std::string(fence_property));
}

void replace(Table& real, const Staged& staged, const std::vector<DataFile>& files, Call& call) {
  const Metadata& metadata = real.metadata();
  if (metadata.property(published_property) == staged.metadata->uuid) return;
  if (std::min(metadata.last_column_id, staged.metadata->last_column_id) > staged.last_real_id()) {
    throw Error(ErrorCode::invalid_argument,
                fmt("the columns of the table {} changed too much while it was being rebuilt. "
                    "Stop its other writers, and rebuild again.",
                    in_quotes(real.name().text())));
  }
  Commit change{.base_schema_id = metadata.current_schema_id,
                .added = files,
                .removes_all = true,
                .live_rows = rows_in(staged.metadata->head())};
  const Schema schema = with_schema_id(metadata, staged.metadata->schema());
  require_pinned_fields(metadata, schema, "rebuild");
  if (schema.id != metadata.current_schema_id) change.schema = schema;
  change.prepare = [&](Table& current, Update& update) {
    // An earlier try whose reply was lost may only now have taken effect.
    if (current.metadata().property(published_property) == staged.metadata->uuid) {
      throw table_changed(current.name());
    }
    require_unvacuumed(staged, current.metadata(), current.name());
    copy_properties(*staged.metadata, current.metadata(), update);
  };
  commit(real, change, call);
}

void publish_rows(const Lake& lake, const TableName& name, const Staged& staged, Call& call) {
  const MetadataPointer latest = lake.catalog->load(name, staged.real, call);
  if (latest && latest->property(published_property) != staged.metadata->uuid) {
    require_unvacuumed(staged, *latest, name);
  }
  Table table(lake, name, staged.metadata);
  std::vector<DataFile> files;
  std::set<std::string> paths;
  for (const LiveFile& entry : live_files(table, staged.metadata->head(), call)) {
    files.push_back(entry->file);
    paths.insert(entry->file.path);
  }
  auto scaffolding = files_of(table, staged.metadata->snapshots, References(), call);
  std::erase_if(scaffolding, [&](const std::string& path) { return paths.contains(path); });

  Lake sparing = lake;
  sparing.files = std::make_shared<SparingStore>(lake.files, std::move(paths));
  Table real(std::move(sparing), name, staged.real);
  real.refresh(call);
  retry_conflicts(real, attempts, call, [&] { replace(real, staged, files, call); });
  discard_paths(table, scaffolding);
}

bool try_to_discard(const Lake& lake, const TableName& name, const Staged& staged) noexcept {
  try {
    // The caller's own call may be the one that was cancelled.
    Call call({.timeout = std::chrono::seconds(10)});
    Table table(lake, name, staged.metadata);
    discard_paths(table, files_of(table, staged.metadata->snapshots, References(), call));
    return true;
  } catch (...) {
    return false;
  }
}

void publish_nothing(const Lake& lake, const TableName& name, Call& call) {
  std::optional<Table> real = Table::find(lake, name, call);
  if (!real) return;
  Commit change{.removes_all = true};
  change.prepare = [](Table& current, Update& update) {
    for (const auto& [key, value] : current.metadata().properties) {
      if (key.starts_with(property::checkpoint_prefix)) update.removed_properties.insert(key);
    }
  };
  retry_conflicts(*real, attempts, call, [&] {
    change.base_schema_id = real->metadata().current_schema_id;
    commit(*real, change, call);
  });
}

}  // namespace

struct Staging::State final : Catalog {
  Lake real;
  /// Those not yet published.
  std::map<TableName, Staged> staged;
  std::int64_t versions = 0;

  std::vector<TableName> tables(Call& call) override {
    std::vector<TableName> names = real.catalog->tables(call);
    std::erase_if(names, [&](const TableName& name) {
      const auto found = staged.find(name);
      return found != staged.end() && !found->second.metadata;
    });
    return names;
  }

  MetadataPointer load(const TableName& name, const MetadataPointer& known, Call& call) override {
    const auto found = staged.find(name);
    if (found == staged.end()) return real.catalog->load(name, known, call);
    const Staged& table = found->second;
    if (const auto latest = table.real ? real.catalog->load(name, table.real, call) : nullptr) {
      require_unvacuumed(table, *latest, name);
    }
    return table.metadata;
  }

  MetadataPointer create(const TableName& name, const Definition& definition, Call& call) override {
    const auto found = staged.find(name);
    if (found == staged.end()) return real.catalog->create(name, definition, call);
    Staged& table = found->second;
    if (table.metadata) throw table_exists(name);

    const Table target = real_table(name, definition, call);
    target.require_writable();
    require_same_partitions(definition, target);
    table.real = target.shared_metadata();
    const Schema schema = staged_schema(definition.schema, *table.real, table.last_real_id());
    Metadata metadata =
        Metadata::of_new_table({.schema = schema}, table.real->location, real.clock->now());
    metadata.last_column_id = std::max(metadata.last_column_id, table.last_real_id());
    metadata.specs = table.real->specs;
    metadata.default_spec_id = table.real->default_spec_id;
    metadata.properties = definition.properties;
    for (const auto& [key, value] : table.real->properties) {
      if (!key.starts_with(our_prefix)) metadata.properties[key] = value;
    }
    metadata.uuid = uuid_with_owner_of(*table.real);
    table.first_stamp = new_stamp(*table.real, metadata.updated);
    // Then no file has an earlier stamp, even if the clock steps back.
    metadata.properties[std::string(fence_property)] = std::to_string(table.first_stamp);
    // It shares its folder with the real table, so maintenance must delete nothing.
    metadata.properties[std::string(gc_property)] = "false";
    return keep(table, std::move(metadata));
  }

  MetadataPointer commit(const TableName& name, const Metadata& base, const Update& update,
                         Call& call) override {
    const auto found = staged.find(name);
    if (found == staged.end()) return real.catalog->commit(name, base, update, call);
    Staged& table = found->second;
    if (!table.metadata || table.metadata->file != base.file) throw table_changed(name);
    return keep(table, base.after(update, real.clock->now()));
  }

  bool drop(const TableName& name, Call& call) override {
    const auto found = staged.find(name);
    if (found == staged.end()) return real.catalog->drop(name, call);
    return std::exchange(found->second, {}).metadata != nullptr;
  }

  /// The staged files need its location, so it is made now if there is none.
  Table real_table(const TableName& name, Definition definition, Call& call) const {
    if (std::optional<Table> table = Table::find(real, name, call)) return std::move(*table);
    std::erase_if(definition.properties, [](const auto& entry) {
      return entry.first.starts_with(property::checkpoint_prefix);
    });
    return Table::create(real, name, definition, call);
  }

  MetadataPointer keep(Staged& table, Metadata metadata) {
    metadata.file = fmt("staged:{}/{}", metadata.uuid, ++versions);
    return table.metadata = std::make_shared<const Metadata>(std::move(metadata));
  }
};

Staging::Staging(const Lake& real, std::span<const TableName> names, Call& call)
    : state_(std::make_shared<State>()),
      staged_{.catalog = state_, .files = real.files, .clock = real.clock} {
  state_->real = real;
  for (const TableName& name : names) {
    if (const std::optional<Table> table = Table::find(real, name, call)) table->require_writable();
    state_->staged[name] = {};
  }
}

Staging::~Staging() {
  for (const auto& [name, staged] : state_->staged) {
    if (staged.metadata && !staged.may_be_published) try_to_discard(state_->real, name, staged);
  }
}

void Staging::publish(const TableName& name, Call& call) {
  const auto found = state_->staged.find(name);
  if (found == state_->staged.end()) return;
  found->second.may_be_published = true;
  if (found->second.metadata) {
    publish_rows(state_->real, name, found->second, call);
  } else {
    publish_nothing(state_->real, name, call);
  }
  state_->staged.erase(found);
}

}  // namespace streammill::lake
