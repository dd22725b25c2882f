#include "lake/schema_change.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace streammill::lake {

using nlohmann::json;

std::map<FieldId, std::string> pinned_fields(const Metadata& table) {
  std::map<FieldId, std::string> pinned;
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      pinned.emplace(field.source, "the table is partitioned by it");
    }
  }
  if (table.rest && table.rest->contains("sort-orders")) {
    for (const json& order : table.rest->at("sort-orders")) {
      if (!order.contains("fields")) continue;
      for (const json& field : order.at("fields")) {
        const auto source = field.find("source-id");
        if (source == field.end() || !source->is_number()) continue;
        pinned.emplace(source->get<FieldId>(), "the table is sorted by it");
      }
    }
  }
  std::erase_if(pinned, [&](const auto& field) { return !table.schema().find(field.first); });
  return pinned;
}

void require_pinned_fields(const Metadata& table, const Schema& schema, std::string_view action) {
  for (const auto& [id, reason] : pinned_fields(table)) {
    if (schema.find(id)) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt("cannot {} the table, as its column {} would go or change its type, and {}. "
                    "Land in a new table instead.",
                    action, in_quotes(table.schema().path_of(id)), reason));
  }
}

Schema with_schema_id(const Metadata& table, Schema schema) {
  for (const Schema& known : table.schemas) {
    schema.id = known.id;
    if (schema.to_json() == known.to_json()) return known;
  }
  schema.id = table.next_schema_id();
  return schema;
}

}  // namespace streammill::lake
