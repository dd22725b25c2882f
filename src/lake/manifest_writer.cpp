#include <arrow/type.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "avro/binary.h"
#include "avro/container.h"
#include "base/text.h"
#include "lake/json_text.h"
#include "lake/manifest.h"
#include "lake/transform.h"
#include "lake/values.h"
#include "schema/names.h"

namespace streammill::lake {
namespace {

using avro::append_bytes;
using avro::append_long;
using avro::append_size;

/// `type` is the name of one, or JSON.
std::string spelled(const std::string& type) {
  return type.starts_with('{') ? type : fmt("\"{}\"", type);
}

std::string required(FieldId id, std::string_view name, const std::string& type) {
  return fmt(R"({{"name":"{}","type":{},"field-id":{}}})", name, spelled(type), id);
}

std::string optional(FieldId id, std::string_view name, const std::string& type) {
  return fmt(R"({{"name":"{}","type":["null",{}],"default":null,"field-id":{}}})", name,
             spelled(type), id);
}

std::string record_of(std::string_view name, const std::vector<std::string>& fields) {
  return fmt(R"({{"type":"record","name":"{}","fields":[{}]}})", name, join(fields, ","));
}

std::string list_of(FieldId id, const std::string& type) {
  return fmt(R"({{"type":"array","items":{},"element-id":{}}})", spelled(type), id);
}

std::string map_of(FieldId key_id, const std::string& type) {
  return fmt(R"({{"type":"array","logicalType":"map","items":{}}})",
             record_of(fmt("k{}_v{}", key_id, key_id + 1),
                       {required(key_id, "key", "int"), required(key_id + 1, "value", type)}));
}

const std::string& list_schema() {
  static const std::string summary = record_of(
      "r508", {required(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
               optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes")});
  static const std::string text =
      record_of("manifest_file", {
                                     required(500, "manifest_path", "string"),
                                     required(501, "manifest_length", "long"),
                                     required(502, "partition_spec_id", "int"),
                                     required(517, "content", "int"),
                                     required(515, "sequence_number", "long"),
                                     required(516, "min_sequence_number", "long"),
                                     required(503, "added_snapshot_id", "long"),
                                     required(504, "added_files_count", "int"),
                                     required(505, "existing_files_count", "int"),
                                     required(506, "deleted_files_count", "int"),
                                     required(512, "added_rows_count", "long"),
                                     required(513, "existing_rows_count", "long"),
                                     required(514, "deleted_rows_count", "long"),
                                     optional(507, "partitions", list_of(508, summary)),
                                 });
  return text;
}

std::string entry_schema(const std::string& partition) {
  const std::string file =
      record_of("r2", {
                          required(134, "content", "int"),
                          required(100, "file_path", "string"),
                          required(101, "file_format", "string"),
                          required(102, "partition", partition),
                          required(103, "record_count", "long"),
                          required(104, "file_size_in_bytes", "long"),
                          optional(108, "column_sizes", map_of(117, "long")),
                          optional(109, "value_counts", map_of(119, "long")),
                          optional(110, "null_value_counts", map_of(121, "long")),
                          optional(137, "nan_value_counts", map_of(138, "long")),
                          optional(125, "lower_bounds", map_of(126, "bytes")),
                          optional(128, "upper_bounds", map_of(129, "bytes")),
                          optional(131, "key_metadata", "bytes"),
                          optional(132, "split_offsets", list_of(133, "long")),
                          optional(135, "equality_ids", list_of(136, "int")),
                          optional(140, "sort_order_id", "int"),
                          optional(143, "referenced_data_file", "string"),
                      });
  return record_of("manifest_entry",
                   {required(0, "status", "int"), optional(1, "snapshot_id", "long"),
                    optional(3, "sequence_number", "long"),
                    optional(4, "file_sequence_number", "long"), required(2, "data_file", file)});
}

std::string avro_type(const arrow::Field& field, FieldId id) {
  const arrow::DataType& type = *field.type();
  const auto fixed = [id](int size, std::string_view more) {
    return fmt(R"({{"type":"fixed","name":"fixed_{}","size":{}{}}})", id, size, more);
  };
  switch (type.id()) {
    case arrow::Type::DATE32:
      return R"({"type":"int","logicalType":"date"})";
    case arrow::Type::TIME64:
      return R"({"type":"long","logicalType":"time-micros"})";
    case arrow::Type::TIMESTAMP:
      return fmt(R"({{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":{}}})",
                 type_name(field) == "timestamptz");
    case arrow::Type::BINARY:
      return "bytes";
    case arrow::Type::FIXED_SIZE_BINARY:
      return fixed(type.byte_width(), is_uuid(field) ? R"(,"logicalType":"uuid")" : "");
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fixed(arrow::DecimalType::DecimalSize(decimal.precision()),
                   fmt(R"(,"logicalType":"decimal","precision":{},"scale":{})", decimal.precision(),
                       decimal.scale()));
    }
    default:
      return type_name(field);
  }
}

std::string partition_schema(const PartitionSpec& spec, const arrow::FieldVector& types) {
  std::vector<std::string> fields;
  fields.reserve(spec.fields.size());
  for (const PartitionField& field : spec.fields) fields.push_back(avro::safe_name(field.name));
  fields = distinct_names(std::move(fields), {});
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i] = optional(spec.fields[i].id, fields[i], avro_type(*types[i], spec.fields[i].id));
  }
  return record_of("r102", fields);
}

/// `preferred`, or else the newest schema that has the spec's columns. Null if none has.
const Schema* schema_with_sources(const PartitionSpec& spec, const Schema& preferred,
                                  const Metadata& table) {
  const auto has_sources = [&](const Schema& schema) {
    return std::ranges::all_of(spec.fields, [&](const PartitionField& field) {
      return field.transform == "void" || schema.find(field.source) != nullptr;
    });
  };
  if (has_sources(preferred)) return &preferred;
  const auto found =
      std::ranges::find_if(table.schemas.rbegin(), table.schemas.rend(), has_sources);
  return found == table.schemas.rend() ? nullptr : &*found;
}

void append_one(std::int64_t number, Bytes& out) { append_long(number, out); }
void append_one(const std::string& bytes, Bytes& out) { append_bytes(bytes, out); }

template <class Value>
void append_optional(const std::optional<Value>& value, Bytes& out) {
  append_size(value ? 1 : 0, out);
  if (value) append_one(*value, out);
}

/// An array that is null if it has no items.
template <class AppendItems>
void append_array(std::size_t count, Bytes& out, const AppendItems& append_items) {
  append_size(count > 0 ? 1 : 0, out);
  if (count == 0) return;
  append_size(count, out);
  append_items();
  append_size(0, out);
}

template <class Number>
void append_numbers(const std::vector<Number>& numbers, Bytes& out) {
  append_array(numbers.size(), out, [&] {
    for (const Number number : numbers) append_long(number, out);
  });
}

template <class Value>
void append_stats(const DataFile& file, std::optional<Value> ColumnStats::* member, Bytes& out) {
  const auto count = std::ranges::count_if(
      file.stats, [&](const auto& column) { return (column.second.*member).has_value(); });
  append_array(static_cast<std::size_t>(count), out, [&] {
    for (const auto& [id, stats] : file.stats) {
      if (!(stats.*member)) continue;
      append_long(id, out);
      append_one(*(stats.*member), out);
    }
  });
}

/// Returns whether the value is one of the type's.
bool append_value(const std::string& value, const arrow::DataType& type, Bytes& out) {
  switch (type.id()) {
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      append_bytes(value, out);
      return true;
    case arrow::Type::DECIMAL128: {
      const auto size = static_cast<std::size_t>(arrow::DecimalType::DecimalSize(
          static_cast<const arrow::DecimalType&>(type).precision()));
      if (value.empty() || value.size() > size) return false;
      out.fill(size - value.size(), static_cast<std::int8_t>(value.front()) < 0 ? '\xFF' : '\0');
      out.append(value);
      return true;
    }
    case arrow::Type::BOOL:
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
    case arrow::Type::FIXED_SIZE_BINARY:
      out.append(value);
      return std::ssize(value) == std::max(type.byte_width(), 1);
    default:
      append_long(as_integer(value).value_or(0), out);
      return as_integer(value).has_value();
  }
}

void include(const std::string& value, const arrow::DataType& type, PartitionSummary& summary) {
  if (compare_values(value, value, type) == std::partial_ordering::unordered) {
    summary.has_nan = true;
    return;
  }
  // Of two zeros, the negative one is the lesser.
  const auto is_less = [&type](const std::string& left, const std::string& right) {
    const std::partial_ordering order = compare_values(left, right, type);
    return order == 0 ? left > right : order < 0;
  };
  if (!summary.lower || is_less(value, *summary.lower)) summary.lower = value;
  if (!summary.upper || is_less(*summary.upper, value)) summary.upper = value;
}

void append_partition(const DataFile& file, const arrow::FieldVector& types, Manifest& manifest,
                      Bytes& out) {
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::optional<std::string>& given = file.partition.values.at(i);
    append_size(given ? 1 : 0, out);
    if (!given) {
      manifest.partitions[i].has_null = true;
      continue;
    }
    const std::string value = widened(*given, *types[i]->type());
    if (!append_value(value, *types[i]->type(), out)) {
      throw Error(ErrorCode::unsupported_table,
                  fmt("a value of the partition field {} does not fit its type, {}. Widen the "
                      "column, or partition the table in another way.",
                      in_quotes(types[i]->name()), type_name(*types[i])));
    }
    include(value, *types[i]->type(), manifest.partitions[i]);
  }
}

void append_entry(const Entry& entry, const arrow::FieldVector& types, Manifest& manifest,
                  Bytes& out) {
  const bool inherits = entry.status == Entry::Status::added;
  const DataFile& file = entry.file;
  append_long(static_cast<int>(entry.status), out);
  append_optional(std::optional(inherits ? manifest.added_by : entry.snapshot), out);
  append_optional(inherits && !entry.keeps_sequence ? std::nullopt : std::optional(entry.sequence),
                  out);
  append_optional(inherits ? std::nullopt : std::optional(entry.file_sequence), out);
  append_long(static_cast<int>(file.content), out);
  append_bytes(file.path, out);
  append_bytes(file.format, out);
  append_partition(file, types, manifest, out);
  append_long(file.rows, out);
  append_long(file.bytes, out);
  append_stats(file, &ColumnStats::bytes, out);
  append_stats(file, &ColumnStats::values, out);
  append_stats(file, &ColumnStats::nulls, out);
  append_stats(file, &ColumnStats::nans, out);
  append_stats(file, &ColumnStats::lower, out);
  append_stats(file, &ColumnStats::upper, out);
  append_optional(file.key_metadata, out);
  append_numbers(file.split_offsets, out);
  append_numbers(file.equality_ids, out);
  append_optional(file.sort_order_id, out);
  append_optional(file.referenced_file, out);
}

void append_manifest(const Manifest& manifest, Bytes& out) {
  append_bytes(manifest.path, out);
  for (const std::int64_t number : std::initializer_list<std::int64_t>{
           manifest.bytes, manifest.spec_id, manifest.holds_deletes ? 1 : 0, manifest.sequence,
           manifest.min_sequence, manifest.added_by, manifest.added.files, manifest.existing.files,
           manifest.deleted.files, manifest.added.rows, manifest.existing.rows,
           manifest.deleted.rows}) {
    append_long(number, out);
  }
  append_size(1, out);
  if (!manifest.partitions.empty()) append_size(manifest.partitions.size(), out);
  for (const PartitionSummary& summary : manifest.partitions) {
    out.push(summary.has_null);
    append_size(summary.has_nan ? 1 : 0, out);
    if (summary.has_nan) out.push(*summary.has_nan);
    append_optional(summary.lower, out);
    append_optional(summary.upper, out);
  }
  append_size(0, out);
}

}  // namespace

void Manifest::count(const Entry& entry) {
  Count* total = entry.status == Entry::Status::added ? &added : &existing;
  if (entry.status == Entry::Status::deleted) total = &deleted;
  total->files += 1;
  total->rows += entry.file.rows;
}

std::optional<arrow::FieldVector> partition_types(const PartitionSpec& spec, const Schema& schema,
                                                  const Metadata& table) {
  const Schema* sources = schema_with_sources(spec, schema, table);
  if (!sources) return std::nullopt;
  arrow::FieldVector types;
  for (const PartitionField& field : spec.fields) {
    const auto transform = Transform::parse(field.transform);
    const auto source = sources->find(field.source);
    if (!transform || (source && !transform->takes(*source->type()))) return std::nullopt;
    if (source && transform->keeps_type() && source->type()->num_fields() == 0) {
      types.push_back(source->WithName(field.name));
    } else {
      types.push_back(arrow::field(
          field.name, transform->kind == Transform::Kind::day ? arrow::date32() : arrow::int32()));
    }
  }
  return types;
}

std::string encode_manifest_list(std::span<const Manifest> manifests, const Snapshot& snapshot) {
  Bytes out = Bytes::unlimited();
  for (const Manifest& manifest : manifests) append_manifest(manifest, out);
  return avro::write_container(
      list_schema(),
      {{"snapshot-id", std::to_string(snapshot.id)},
       {"parent-snapshot-id", snapshot.parent ? std::to_string(*snapshot.parent) : "null"},
       {"sequence-number", std::to_string(snapshot.sequence)},
       {"format-version", "2"}},
      manifests.size(), out.view());
}

EncodedManifest encode_manifest(std::span<const Entry> entries, const Snapshot& snapshot,
                                const Schema& schema, const Metadata& table) {
  const PartitionSpec& spec = table.spec(entries.front().file.partition.spec_id);
  const auto types = partition_types(spec, schema, table);
  if (!types) {
    throw Error(ErrorCode::unsupported_table,
                fmt("some of the table's files are partitioned by {}, which streammill cannot "
                    "write. Rewrite them with the engine that made them.",
                    in_quotes(join(spec.terms(schema), ", "))));
  }
  Manifest manifest{.spec_id = spec.id,
                    .holds_deletes = entries.front().file.content != Content::data,
                    .sequence = snapshot.sequence,
                    .min_sequence = snapshot.sequence,
                    .added_by = snapshot.id,
                    .partitions = {types->size(), PartitionSummary{.has_nan = false}}};
  Bytes out = Bytes::unlimited();
  for (const Entry& entry : entries) {
    append_entry(entry, *types, manifest, out);
    manifest.count(entry);
    if (entry.status == Entry::Status::existing || entry.keeps_sequence) {
      manifest.min_sequence = std::min(manifest.min_sequence, entry.sequence);
    }
  }
  const Schema& sources = *schema_with_sources(spec, schema, table);
  std::string bytes =
      avro::write_container(entry_schema(partition_schema(spec, *types)),
                            {{"schema", json_text(sources.to_json())},
                             {"schema-id", std::to_string(sources.id)},
                             {"partition-spec", json_text(spec.fields_to_json())},
                             {"partition-spec-id", std::to_string(spec.id)},
                             {"format-version", "2"},
                             {"content", manifest.holds_deletes ? "deletes" : "data"}},
                            entries.size(), out.view());
  manifest.bytes = std::ssize(bytes);
  return {.manifest = std::move(manifest), .bytes = std::move(bytes)};
}

}  // namespace streammill::lake
