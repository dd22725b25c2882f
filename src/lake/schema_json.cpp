// Schemas and partition specs as a table's metadata spells them.

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "lake/json_text.h"
#include "lake/partition.h"
#include "lake/schema.h"
#include "lake/transform.h"
#include "schema/names.h"

namespace streammill::lake {
namespace {

using Json = nlohmann::json;
using FieldPointer = std::shared_ptr<arrow::Field>;

constexpr int max_depth = 100;

/// Members of a field that are only kept, each as JSON under this prefix in the Arrow metadata.
constexpr std::string_view kept_prefix = "iceberg.";
constexpr std::array kept_members = {"doc", "initial-default", "write-default"};

/// Our marks end a field's `doc`, as in streammill:{"json":[0],"source-name":"ID"}. A list's
/// element has no `doc`, so the field above it lists what is JSON text: 0 is the field itself, and
/// the elements, keys and values below it count on from there.
constexpr std::string_view marks_prefix = "streammill:";

FieldPointer with_metadata(const arrow::Field& field, std::string_view key, std::string value) {
  return field.WithMergedMetadata(
      arrow::key_value_metadata({std::string(key)}, {std::move(value)}));
}

std::optional<std::string> metadata_of(const arrow::Field& field, std::string_view key) {
  const int index = field.metadata() ? field.metadata()->FindKey(key) : -1;
  return index < 0 ? std::nullopt : std::optional(field.metadata()->value(index));
}

bool is_collection(const arrow::DataType& type) {
  return type.id() == arrow::Type::LIST || type.id() == arrow::Type::MAP;
}

void list_json_text(const arrow::Field& field, int& next, std::vector<int>& marked) {
  if (metadata_of(field, json_text_marker)) marked.push_back(next);
  ++next;
  if (!is_collection(*field.type())) return;
  for (const auto& child : nested_fields(*field.type())) list_json_text(*child, next, marked);
}

FieldPointer mark_json_text(const FieldPointer& field, int& next, const Json& marked) {
  const bool is_marked = std::ranges::find(marked, Json(next++)) != marked.end();
  if (is_marked && field->type()->id() == arrow::Type::STRING) {
    return with_metadata(*field, json_text_marker, "true");
  }
  if (!is_collection(*field->type())) return field;
  arrow::FieldVector nested = nested_fields(*field->type());
  for (FieldPointer& child : nested) child = mark_json_text(child, next, marked);
  return field->WithType(with_nested_fields(*field->type(), nested));
}

/// Cuts our marks from the end of `doc`, and gives them to the field.
FieldPointer take_marks(FieldPointer field, std::string& doc) {
  for (std::size_t at = doc.find(marks_prefix); at != std::string::npos;
       at = doc.find(marks_prefix, at + 1)) {
    const Json marks = parse_json(doc.substr(at + marks_prefix.size()));
    if (!marks.is_object()) continue;
    doc = std::string(trim(std::string_view(doc).substr(0, at)));
    if (const auto name = marks.find("source-name"); name != marks.end() && name->is_string()) {
      field = with_metadata(*field, source_name_key, name->get<std::string>());
    }
    int next = 0;
    return marks.contains("json") ? mark_json_text(field, next, marks["json"]) : field;
  }
  return field;
}

void add_marks(const arrow::Field& field, Json& member) {
  Json marks;
  if (const auto name = metadata_of(field, source_name_key)) marks["source-name"] = *name;
  std::vector<int> marked;
  int next = 0;
  list_json_text(field, next, marked);
  if (!marked.empty()) marks["json"] = marked;
  if (marks.is_null()) return;
  const std::string doc = member.value("doc", "");
  member["doc"] = fmt("{}{}{}{}", doc, doc.empty() ? "" : " ", marks_prefix, json_text(marks));
}

arrow::FieldVector read_fields(const Json& list, int depth);

FieldPointer read_type(const std::string& name, const Json& type, int depth);

FieldPointer read_part(const Json& type, const std::string& part, int depth) {
  const bool required = part == "key" || type.at(part + "-required").get<bool>();
  return with_id(*read_type(part, type.at(part), depth + 1)->WithNullable(!required),
                 integer_of<FieldId>(type.at(part + "-id")));
}

FieldPointer read_type(const std::string& name, const Json& type, int depth) {
  if (depth > max_depth) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the table's schema is nested more than {} levels deep.", max_depth));
  }
  const auto kind = (type.is_object() ? type.at("type") : type).get<std::string>();
  if (kind == "struct") {
    return arrow::field(name, arrow::struct_(read_fields(type.at("fields"), depth + 1)));
  }
  if (kind == "list") return arrow::field(name, arrow::list(read_part(type, "element", depth)));
  if (kind == "map") {
    return arrow::field(name, std::make_shared<arrow::MapType>(read_part(type, "key", depth),
                                                               read_part(type, "value", depth)));
  }
  if (auto field = field_of_type(name, kind)) return *field;
  throw Error(ErrorCode::unsupported_table,
              fmt("the field {} is of type {}, which version 2 of Iceberg lacks. Read the table "
                  "with the engine that made it.",
                  in_quotes(name), in_quotes(kind)));
}

FieldPointer read_field(const Json& member, int depth) {
  FieldPointer field = read_type(member.at("name").get<std::string>(), member.at("type"), depth);
  field = with_id(*field->WithNullable(!member.at("required").get<bool>()),
                  integer_of<FieldId>(member.at("id")));
  for (const std::string_view name : kept_members) {
    Json value = member.value(name, Json());
    if (name == "doc" && value.is_string()) {
      field = take_marks(field, value.get_ref<std::string&>());
      if (value.get_ref<std::string&>().empty()) continue;
    }
    if (!value.is_null())
      field = with_metadata(*field, fmt("{}{}", kept_prefix, name), value.dump());
  }
  return field;
}

arrow::FieldVector read_fields(const Json& list, int depth) {
  arrow::FieldVector fields;
  for (const Json& member : list.get_ref<const Json::array_t&>()) {
    fields.push_back(read_field(member, depth));
  }
  return fields;
}

Json write_struct(const arrow::FieldVector& fields);

Json write_type(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  if (type.id() == arrow::Type::STRUCT) return write_struct(type.fields());
  if (!is_collection(type)) return type_name(field);
  Json result = {{"type", type.name()}};
  const auto add = [&result](const std::string& part, const arrow::Field& child) {
    result[part] = write_type(child);
    result[part + "-id"] = id_of(child);
    if (part != "key") result[part + "-required"] = !child.nullable();
  };
  const arrow::FieldVector& nested = nested_fields(type);
  if (type.id() == arrow::Type::MAP) add("key", *nested.front());
  add(type.id() == arrow::Type::MAP ? "value" : "element", *nested.back());
  return result;
}

Json write_struct(const arrow::FieldVector& fields) {
  Json list = Json::array();
  for (const FieldPointer& field : fields) {
    Json member = {{"id", id_of(*field)},
                   {"name", field->name()},
                   {"required", !field->nullable()},
                   {"type", write_type(*field)}};
    for (const char* name : kept_members) {
      const auto kept = metadata_of(*field, std::string(kept_prefix) + name);
      if (kept) member[name] = Json::parse(*kept);
    }
    add_marks(*field, member);
    list.push_back(std::move(member));
  }
  return {{"type", "struct"}, {"fields", std::move(list)}};
}

Error damaged(std::string_view what, const Json::exception& problem) {
  return {ErrorCode::unsupported_table,
          fmt("the table's {} is damaged: {}", what, printable(problem.what()))};
}

}  // namespace

Schema Schema::from_json(const Json& document) {
  try {
    const Json listed = document.value("identifier-field-ids", Json());
    std::vector<FieldId> identifiers;
    if (!listed.is_null()) {
      for (const Json& id : listed.get_ref<const Json::array_t&>())
        identifiers.push_back(integer_of<FieldId>(id));
    }
    return {.id = integer_of<int>(document.value("schema-id", Json(0))),
            .columns = arrow::schema(read_fields(document.at("fields"), 0)),
            .identifier_ids = std::move(identifiers)};
  } catch (const Json::exception& problem) {
    throw damaged("schema", problem);
  }
}

Json Schema::to_json() const {
  Json document = write_struct(columns ? columns->fields() : arrow::FieldVector());
  document["schema-id"] = id;
  if (!identifier_ids.empty()) document["identifier-field-ids"] = identifier_ids;
  return document;
}

std::string Schema::fingerprint() const {
  Json document = to_json();
  document.erase("schema-id");
  return fmt("{:08x}", static_cast<std::uint32_t>(murmur3(json_text(document))));
}

std::vector<PartitionField> PartitionSpec::fields_from_json(const Json& list) {
  try {
    std::vector<PartitionField> result;
    for (const Json& member : list.get_ref<const Json::array_t&>()) {
      // Version 1 may leave the ids out.
      const FieldId implied = first_partition_id + static_cast<FieldId>(result.size());
      result.push_back({.source = integer_of<FieldId>(member.at("source-id")),
                        .id = integer_of<FieldId>(member.value("field-id", Json(implied))),
                        .name = member.at("name").get<std::string>(),
                        .transform = member.at("transform").get<std::string>()});
    }
    return result;
  } catch (const Json::exception& problem) {
    throw damaged("partition spec", problem);
  }
}

Json PartitionSpec::fields_to_json() const {
  Json list = Json::array();
  for (const PartitionField& field : fields) {
    list.push_back({{"source-id", field.source},
                    {"field-id", field.id},
                    {"name", field.name},
                    {"transform", field.transform}});
  }
  return list;
}

}  // namespace streammill::lake
