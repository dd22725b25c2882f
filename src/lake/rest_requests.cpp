#include "lake/rest_requests.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lake/json_text.h"

namespace streammill::lake {
namespace {

using nlohmann::json;

json without_id(const Schema& schema) {
  json document = schema.to_json();
  document.erase("schema-id");
  return document;
}

/// The catalog gives a schema that the table has had its old id, so the snapshot must name that.
void reuse_equal_schema(const Metadata& base, Update& update) {
  if (!update.schema) return;
  if (std::ranges::count(base.schemas, update.schema->id, &Schema::id) > 0) return;
  const auto equal = std::ranges::find(base.schemas, without_id(*update.schema), without_id);
  if (equal == base.schemas.end()) return;
  if (update.snapshot && update.snapshot->schema_id == update.schema->id) {
    update.snapshot->schema_id = equal->id;
  }
  update.schema = *equal;
}

/// No requirement can stop the catalog from giving a new schema another id than the snapshot names.
void name_new_schema(const Metadata& base, Update& update) {
  if (!update.schema || !update.snapshot || update.schema->id < base.next_schema_id()) return;
  update.snapshot->summary[std::string(schema_fingerprint_key)] = update.schema->fingerprint();
}

json requirements_of(const Metadata& base, const Update& update) {
  json all = json::array();
  const auto require_ref = [&](const std::string& name, const json& snapshot) {
    all.push_back({{"type", "assert-ref-snapshot-id"}, {"ref", name}, {"snapshot-id", snapshot}});
  };
  if (!base.uuid.empty()) all.push_back({{"type", "assert-table-uuid"}, {"uuid", base.uuid}});
  require_ref("main", base.head() ? json(base.head()->id) : json(nullptr));
  all.push_back(
      {{"type", "assert-current-schema-id"}, {"current-schema-id", base.current_schema_id}});
  if (update.schema) {
    all.push_back({{"type", "assert-last-assigned-field-id"},
                   {"last-assigned-field-id", base.last_column_id}});
  }
  // The catalog would drop a branch or tag that has since moved to an expired snapshot.
  for (const auto& [name, ref] : base.refs) {
    if (!update.expired.empty() && name != "main") require_ref(name, ref.snapshot);
  }
  return all;
}

json updates_of(const Metadata& base, const Update& update, const Metadata& next) {
  json all = json::array();
  if (update.schema) {
    const bool is_new = next.schemas.size() > base.schemas.size();
    if (is_new) {
      all.push_back({{"action", "add-schema"},
                     {"schema", update.schema->to_json()},
                     {"last-column-id", next.last_column_id}});
    }
    all.push_back(
        {{"action", "set-current-schema"}, {"schema-id", is_new ? -1 : update.schema->id}});
  }
  if (update.snapshot) {
    all.push_back({{"action", "add-snapshot"}, {"snapshot", next.head()->to_json()}});
    // The whole ref is replaced, so it carries the branch's retention settings.
    json ref = next.to_json().at("refs").at("main");
    ref["action"] = "set-snapshot-ref";
    ref["ref-name"] = "main";
    all.push_back(std::move(ref));
  }
  if (!update.removed_properties.empty()) {
    all.push_back({{"action", "remove-properties"}, {"removals", update.removed_properties}});
  }
  if (!update.set_properties.empty()) {
    all.push_back({{"action", "set-properties"}, {"updates", update.set_properties}});
  }
  for (const auto& [name, ref] : next.refs) {
    const auto old = base.refs.find(name);
    if (!ref.is_tag || (old != base.refs.end() && old->second.snapshot == ref.snapshot)) continue;
    all.push_back({{"action", "set-snapshot-ref"},
                   {"ref-name", name},
                   {"type", "tag"},
                   {"snapshot-id", ref.snapshot}});
  }
  // Catalogs on Iceberg before 1.9 take one id in each.
  for (const SnapshotId id : update.expired) {
    if (!base.snapshot(id) || next.snapshot(id)) continue;
    all.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", json::array({id})}});
  }
  return all;
}

}  // namespace

std::string create_request(const TableName& name, const Definition& definition) {
  Properties properties = Metadata::of_new_table(definition, "", {}).properties;
  properties["format-version"] = "2";
  json request = json::object();
  request["name"] = name.name;
  request["schema"] = definition.schema.to_json();
  request["partition-spec"] = {{"spec-id", 0}, {"fields", definition.spec.fields_to_json()}};
  request["stage-create"] = false;
  request["properties"] = properties;
  return json_text(request);
}

std::string commit_request(const TableName& name, const Metadata& base, Update update,
                           TimePoint now) {
  reuse_equal_schema(base, update);
  name_new_schema(base, update);
  json request = json::object();
  request["identifier"]["namespace"] = name.levels;
  request["identifier"]["name"] = name.name;
  request["requirements"] = requirements_of(base, update);
  request["updates"] = updates_of(base, update, base.after(update, now));
  return json_text(request);
}

}  // namespace streammill::lake
