#include "lake/metadata.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/error.h"
#include "base/hex.h"
#include "base/json.h"
#include "base/text.h"

// Besides whole members, `rest` holds what else the entries of "snapshots" and "refs" had, under
// those names, by id and by name.

namespace streammill::lake {
namespace {

using nlohmann::json;

TimePoint time_of(const json& milliseconds) {
  return TimePoint(Duration(integer_of<std::int64_t>(milliseconds)));
}

std::int64_t milliseconds_of(TimePoint time) { return time.time_since_epoch().count(); }

[[noreturn]] void refuse_damaged(const std::string& file, std::string_view fault) {
  throw Error(ErrorCode::unsupported_table,
              fmt("the table's metadata in '{}' is damaged: {}. Restore the file from a backup, or "
                  "register an earlier one in the catalog.",
                  printable(file), printable(fault)));
}

/// Gives an object's members one by one, and then those that nobody asked for.
class Members {
 public:
  explicit Members(const json& object) : object_(&object.get_ref<const json::object_t&>()) {}

  /// Null if it is missing, or null.
  const json* optional(const char* name) {
    const auto found = object_->find(name);
    if (found == object_->end()) return nullptr;
    taken_.push_back(&found->second);
    return found->second.is_null() ? nullptr : &found->second;
  }

  const json& required(const char* name) {
    if (const json* value = optional(name)) return *value;
    throw std::invalid_argument(fmt("it lacks {}", name));
  }

  /// Empty if it is missing.
  template <class Container>
  const Container& all_of(const char* name) {
    static const Container none;
    const json* value = optional(name);
    return value ? value->get_ref<const Container&>() : none;
  }

  [[nodiscard]] json others() const {
    json left = json::object();
    for (const auto& [name, value] : *object_) {
      if (std::ranges::find(taken_, &value) == taken_.end()) left[name] = value;
    }
    return left;
  }

 private:
  const json::object_t* object_;
  std::vector<const json*> taken_;
};

Properties properties_from(const json::object_t& object) {
  Properties properties;
  for (const auto& [name, value] : object) {
    properties.emplace_hint(properties.end(), name,
                            value.is_string() ? value.get<std::string>() : value.dump());
  }
  return properties;
}

void read_schemas(Members& members, Metadata& metadata) {
  const json* only = members.optional("schema");
  for (const json& schema : members.all_of<json::array_t>("schemas")) {
    metadata.schemas.push_back(Schema::from_json(schema));
  }
  if (metadata.schemas.empty() && only) {
    metadata.schemas.push_back(Schema::from_json(*only));
    metadata.current_schema_id = metadata.schemas.front().id;
    members.optional("current-schema-id");
  } else {
    metadata.current_schema_id = integer_of<int>(members.required("current-schema-id"));
  }
}

/// Version 1 may leave out the fields' ids, which then count from 1000.
PartitionSpec spec_from(int id, json fields) {
  FieldId next = first_partition_id;
  for (json& field : fields) field.emplace("field-id", next++);
  return {.id = id, .fields = PartitionSpec::fields_from_json(fields)};
}

void read_specs(Members& members, Metadata& metadata) {
  const json* only = members.optional("partition-spec");
  for (const json& spec : members.all_of<json::array_t>("partition-specs")) {
    metadata.specs.push_back(spec_from(integer_of<int>(spec.at("spec-id")), spec.at("fields")));
  }
  if (metadata.specs.empty()) metadata.specs.push_back(spec_from(0, only ? *only : json::array()));
  if (const json* id = members.optional("default-spec-id")) {
    metadata.default_spec_id = integer_of<int>(*id);
  }
}

Snapshot snapshot_from(Members& members) {
  Snapshot snapshot{.id = integer_of<SnapshotId>(members.required("snapshot-id")),
                    .time = time_of(members.required("timestamp-ms")),
                    .manifest_list = members.required("manifest-list").get<std::string>(),
                    .summary = properties_from(members.all_of<json::object_t>("summary"))};
  snapshot.summary.try_emplace("operation", "overwrite");
  if (const json* id = members.optional("parent-snapshot-id")) {
    snapshot.parent = integer_of<SnapshotId>(*id);
  }
  if (const json* number = members.optional("sequence-number")) {
    snapshot.sequence = integer_of<std::int64_t>(*number);
  }
  if (const json* id = members.optional("schema-id")) snapshot.schema_id = integer_of<int>(*id);
  return snapshot;
}

void read_snapshots(Members& members, Metadata& metadata, json& others) {
  for (const json& entry : members.all_of<json::array_t>("snapshots")) {
    Members fields(entry);
    const Snapshot& snapshot = metadata.snapshots.emplace_back(snapshot_from(fields));
    if (json left = fields.others(); !left.empty()) {
      others[std::to_string(snapshot.id)] = std::move(left);
    }
  }
  std::ranges::stable_sort(metadata.snapshots, [](const Snapshot& a, const Snapshot& b) {
    return std::tie(a.sequence, a.time) < std::tie(b.sequence, b.time);
  });
  for (const json& entry : members.all_of<json::array_t>("snapshot-log")) {
    metadata.history.push_back({.time = time_of(entry.at("timestamp-ms")),
                                .snapshot = integer_of<SnapshotId>(entry.at("snapshot-id"))});
  }
}

void read_refs(Members& members, Metadata& metadata, json& others) {
  for (const auto& [name, entry] : members.all_of<json::object_t>("refs")) {
    Members fields(entry);
    metadata.refs[name] = {.snapshot = integer_of<SnapshotId>(fields.required("snapshot-id")),
                           .is_tag = fields.required("type") == "tag"};
    if (json left = fields.others(); !left.empty()) others[name] = std::move(left);
  }
  if (const json* current = members.optional("current-snapshot-id"); current && *current != -1) {
    const Ref head{.snapshot = integer_of<SnapshotId>(*current)};
    if (metadata.refs.emplace(main_branch, head).first->second.snapshot != head.snapshot) {
      throw std::invalid_argument("its current snapshot is not the head of main");
    }
  }
  if (metadata.refs.contains(std::string(main_branch)) && metadata.head() == nullptr) {
    throw std::invalid_argument("it lacks its current snapshot");
  }
}

Metadata read_document(const json& document, const std::string& file) {
  Members members(document);
  Metadata metadata{.file = file,
                    .format_version = integer_of<int>(members.required("format-version"))};
  if (metadata.format_version != 1 && metadata.format_version != 2) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the table at '{}' has Iceberg's format version {}, and streammill reads "
                    "versions 1 and 2. Copy it to a table of version 2 with another engine.",
                    printable(file), metadata.format_version));
  }
  if (const json* uuid = members.optional("table-uuid")) metadata.uuid = uuid->get<std::string>();
  metadata.location = members.required("location").get<std::string>();
  while (metadata.location.ends_with('/')) metadata.location.pop_back();
  if (const json* number = members.optional("last-sequence-number")) {
    metadata.last_sequence = integer_of<std::int64_t>(*number);
  }
  metadata.updated = time_of(members.required("last-updated-ms"));
  metadata.last_column_id = integer_of<FieldId>(members.required("last-column-id"));
  metadata.properties = properties_from(members.all_of<json::object_t>("properties"));
  read_schemas(members, metadata);
  read_specs(members, metadata);
  std::ignore = metadata.schema();
  std::ignore = metadata.spec(metadata.default_spec_id);

  json of_snapshots = json::object();
  json of_refs = json::object();
  read_snapshots(members, metadata, of_snapshots);
  read_refs(members, metadata, of_refs);
  json log = json::array();
  for (const json& entry : members.all_of<json::array_t>("metadata-log")) {
    std::ignore = entry.at("metadata-file").get_ref<const std::string&>();
    log.push_back(entry);
  }
  json rest = members.others();
  rest["snapshots"] = std::move(of_snapshots);
  rest["refs"] = std::move(of_refs);
  rest["metadata-log"] = std::move(log);
  metadata.rest = std::make_shared<const json>(std::move(rest));
  return metadata;
}

/// `entry`, with the members that `others` holds for `key`.
json with_others(json entry, const json& others, const std::string& key) {
  if (const auto found = others.find(key); found != others.end()) entry.update(*found);
  return entry;
}

void write_specs(const Metadata& metadata, json& document) {
  FieldId last_id = first_partition_id - 1;
  json& specs = document["partition-specs"] = json::array();
  for (const PartitionSpec& spec : metadata.specs) {
    specs.push_back({{"spec-id", spec.id}, {"fields", spec.fields_to_json()}});
    for (const PartitionField& field : spec.fields) last_id = std::max(last_id, field.id);
  }
  document["default-spec-id"] = metadata.default_spec_id;
  document.emplace("last-partition-id", last_id);
}

void write_snapshots(const Metadata& metadata, json& document) {
  const json of_snapshots = std::exchange(document["snapshots"], json::array());
  for (const Snapshot& snapshot : metadata.snapshots) {
    json entry = snapshot.to_json();
    if (metadata.format_version == 1) entry.erase("sequence-number");
    document["snapshots"].push_back(
        with_others(std::move(entry), of_snapshots, std::to_string(snapshot.id)));
  }
  const json of_refs = std::exchange(document["refs"], json::object());
  for (const auto& [name, ref] : metadata.refs) {
    document["refs"][name] = with_others(
        {{"snapshot-id", ref.snapshot}, {"type", ref.is_tag ? "tag" : "branch"}}, of_refs, name);
  }
  const Snapshot* head = metadata.head();
  document["current-snapshot-id"] = head ? head->id : -1;
  json& log = document["snapshot-log"] = json::array();
  for (const HistoryEntry& entry : metadata.history) {
    json& written = log.emplace_back();
    written["timestamp-ms"] = milliseconds_of(entry.time);
    written["snapshot-id"] = entry.snapshot;
  }
}

}  // namespace

json Snapshot::to_json() const {
  json entry = json::object();
  entry["snapshot-id"] = id;
  entry["sequence-number"] = sequence;
  entry["timestamp-ms"] = milliseconds_of(time);
  entry["manifest-list"] = manifest_list;
  entry["summary"] = summary;
  if (parent) entry["parent-snapshot-id"] = *parent;
  if (schema_id) entry["schema-id"] = *schema_id;
  return entry;
}

Metadata Metadata::from_json(const json& document, std::string file) {
  try {
    Metadata metadata = read_document(document, file);
    metadata.file = std::move(file);
    return metadata;
  } catch (const json::exception& error) {
    refuse_damaged(file, error.what());
  } catch (const std::invalid_argument& error) {
    refuse_damaged(file, error.what());
  }
}

json Metadata::to_json() const {
  json document = rest ? *rest : json::object();
  document["format-version"] = format_version;
  if (!uuid.empty()) document["table-uuid"] = uuid;
  document["location"] = location;
  document["last-updated-ms"] = milliseconds_of(updated);
  document["last-column-id"] = last_column_id;
  json& all_schemas = document["schemas"] = json::array();
  for (const Schema& each : schemas) all_schemas.push_back(each.to_json());
  document["current-schema-id"] = current_schema_id;
  document["properties"] = properties;
  write_specs(*this, document);
  write_snapshots(*this, document);
  if (!document.contains("sort-orders")) {
    document["sort-orders"].push_back({{"order-id", 0}, {"fields", json::array()}});
    document["default-sort-order-id"] = 0;
  }
  if (format_version == 1) {
    document["schema"] = schema().to_json();
    document["partition-spec"] = spec(default_spec_id).fields_to_json();
  } else {
    document["last-sequence-number"] = last_sequence;
  }
  return document;
}

const Schema& Metadata::schema(int id) const {
  const auto found = std::ranges::find(schemas, id, &Schema::id);
  if (found == schemas.end()) refuse_damaged(file, fmt("it lacks schema {}", id));
  return *found;
}

const PartitionSpec& Metadata::spec(int id) const {
  const auto found = std::ranges::find(specs, id, &PartitionSpec::id);
  if (found == specs.end()) refuse_damaged(file, fmt("it lacks partition spec {}", id));
  return *found;
}

int Metadata::next_schema_id() const {
  int next = 0;
  for (const Schema& each : schemas) next = std::max(next, each.id + 1);
  return next;
}

const Snapshot* Metadata::head() const {
  const auto found = refs.find(std::string(main_branch));
  return found == refs.end() ? nullptr : snapshot(found->second.snapshot);
}

const Snapshot* Metadata::snapshot(SnapshotId id) const {
  const auto found = std::ranges::find(snapshots.rbegin(), snapshots.rend(), id, &Snapshot::id);
  return found == snapshots.rend() ? nullptr : &*found;
}

std::string Metadata::property(std::string_view name) const {
  const auto found = properties.find(name);
  return found == properties.end() ? "" : found->second;
}

std::vector<std::string> Metadata::key() const {
  const std::string text = property(lake::property::key);
  if (text.empty()) return {};
  try {
    return json::parse(text).get<std::vector<std::string>>();
  } catch (const json::exception&) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the table's property {} is {}. Set it to a JSON list of column names, or "
                    "remove it.",
                    lake::property::key, in_quotes(text)));
  }
}

std::vector<std::string> Metadata::earlier_files() const {
  std::vector<std::string> files;
  if (!rest || !rest->contains("metadata-log")) return files;
  for (const json& entry : rest->at("metadata-log")) files.push_back(entry.at("metadata-file"));
  return files;
}

std::string new_uuid() {
  // No generator of our own, whose state a fork would copy.
  std::array<unsigned char, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw Error(ErrorCode::internal, "the system gives no random numbers. Allow getrandom().");
  }
  bytes[6] = (bytes[6] & 0x0FU) | 0x40U;
  bytes[8] = (bytes[8] & 0x3FU) | 0x80U;
  return uuid_text(std::string(bytes.begin(), bytes.end()));
}

}  // namespace streammill::lake
