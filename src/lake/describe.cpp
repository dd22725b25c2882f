#include "lake/describe.h"

#include <arrow/type.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "lake/fitting/members.h"
#include "lake/scan.h"
#include "lake/snapshot_builder.h"

namespace streammill::lake {
namespace {

using Json = nlohmann::ordered_json;

std::string text_in(const Properties& properties, std::string_view name) {
  const auto found = properties.find(name);
  return found == properties.end() ? "" : found->second;
}

std::optional<std::int64_t> number_in(const Properties& properties, std::string_view name) {
  const std::string text = text_in(properties, name);
  std::int64_t number = 0;
  const auto read = std::from_chars(text.data(), std::to_address(text.end()), number);
  return read.ec == std::errc{} ? std::optional(number) : std::nullopt;
}

Json or_null(std::optional<std::int64_t> number) { return number ? Json(*number) : Json(); }

Json columns_of(const Schema& schema) {
  Json columns = Json::array();
  for (const FieldPointer& field : schema.columns->fields()) {
    Json column{
        {"name", field->name()}, {"type", type_name(*field)}, {"required", !field->nullable()}};
    if (has_json_marker(*field)) column["json_text"] = true;
    if (const auto source = fitting::source_name(*field); source != field->name()) {
      column["name_in_data"] = source;
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

Json key_of(const Metadata& table) {
  std::vector<std::string> key = table.key();
  if (!key.empty()) return key;
  for (const FieldId id : table.schema().identifier_ids) key.push_back(table.schema().path_of(id));
  return key;
}

Json topics_of(const Metadata& table) {
  Json topics = Json::array();
  for (const auto& [name, value] : table.properties) {
    if (!name.starts_with(property::checkpoint_prefix)) continue;
    topics.push_back(name.substr(property::checkpoint_prefix.size()));
  }
  return topics;
}

std::optional<std::int64_t> count_rows(Table& table, const Snapshot* head, Call& call) {
  try {
    std::int64_t rows = 0;
    for (const FileTask& task : plan_scan(table, head, nullptr, call)) {
      rows += task.data->file.rows - std::ssize(deleted_positions(table, task, call));
    }
    return rows;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_table) throw;
    return std::nullopt;
  }
}

}  // namespace

Json describe_versions(const Table& table) {
  const Metadata& metadata = table.metadata();
  const Snapshot* head = metadata.head();
  Json versions = Json::array();
  for (const Snapshot& snapshot : metadata.snapshots) {
    const Properties& summary = snapshot.summary;
    const auto count = [&](std::string_view name) { return number_in(summary, name).value_or(0); };
    const std::string operation = text_in(summary, "operation");
    versions.push_back({{"version", snapshot.sequence},
                        {"snapshot_id", snapshot.id},
                        {"time", format_time(snapshot.time)},
                        {"operation", operation},
                        {"rows", or_null(rows_in(&snapshot))},
                        {"rows_added", operation == "replace" ? 0 : count("added-records")},
                        {"files", or_null(number_in(summary, "total-data-files"))},
                        {"current", &snapshot == head}});
  }
  return versions;
}

Json describe(Table& table, Call& call) {
  const Metadata& metadata = table.metadata();
  const Snapshot* head = metadata.head();
  std::int64_t data_files = 0;
  std::int64_t delete_files = 0;
  std::int64_t bytes = 0;
  for (const LiveFile& live : live_files(table, head, call)) {
    ++(live->file.content == Content::data ? data_files : delete_files);
    bytes += live->file.bytes;
  }
  const auto text = [&](std::string_view name) {
    return metadata.property(name).empty() ? Json() : Json(metadata.property(name));
  };
  return {{"table", table.name().text()},
          {"location", metadata.location},
          {"format_version", metadata.format_version},
          {"columns", columns_of(metadata.schema())},
          {"partition_by", metadata.spec(metadata.default_spec_id).terms(metadata.schema())},
          {"key", key_of(metadata)},
          {"cdc", text(property::cdc)},
          {"event_time", text(property::event_time)},
          {"max_age_ms", or_null(number_in(metadata.properties, property::max_age_ms))},
          {"rows", or_null(count_rows(table, head, call))},
          {"files", data_files},
          {"delete_files", delete_files},
          {"bytes", bytes},
          {"topics", topics_of(metadata)},
          {"versions", describe_versions(table)}};
}

}  // namespace streammill::lake
