#include "lake/retype.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "lake/fit.h"
#include "lake/maintenance/rewrite.h"
#include "lake/retry.h"
#include "lake/schema_change.h"
#include "schema/names.h"

namespace streammill::lake {
namespace {

using FieldPointer = std::shared_ptr<arrow::Field>;
using DataPointer = std::shared_ptr<arrow::ArrayData>;
/// The fields that take others' places, by those others' ids.
using Replacements = std::map<FieldId, FieldPointer>;

constexpr int attempts = 4;

/// A value would not stay exact. The message says which.
class Inexact : public Error {
 public:
  Inexact(FieldId id, const std::string& reason)
      : Error(ErrorCode::invalid_argument, reason), field(id) {}

  FieldId field;
};

bool is_promotion(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == arrow::Type::DECIMAL128 && to.id() == from.id()) {
    const auto& narrow = static_cast<const arrow::Decimal128Type&>(from);
    const auto& wide = static_cast<const arrow::Decimal128Type&>(to);
    return wide.scale() == narrow.scale() && wide.precision() > narrow.precision();
  }
  return (from.id() == arrow::Type::INT32 && to.id() == arrow::Type::INT64) ||
         (from.id() == arrow::Type::FLOAT && to.id() == arrow::Type::DOUBLE);
}

/// Whether `field` is, or holds, the one with `id`.
bool holds(const FieldPointer& field, FieldId id) {
  return Schema{.columns = arrow::schema({field})}.find(id) != nullptr;
}

bool is_in_map_key(const arrow::FieldVector& fields, FieldId id) {
  return std::ranges::any_of(fields, [&](const FieldPointer& field) {
    const arrow::FieldVector& nested = nested_fields(*field->type());
    return (field->type()->id() == arrow::Type::MAP && holds(nested[0], id)) ||
           is_in_map_key(nested, id);
  });
}

/// Why the field must keep its type, or "".
std::string obstacle(const Metadata& table, const FieldPointer& field) {
  const Schema& schema = table.schema();
  const FieldId id = id_of(*field);
  for (const auto& [pinned, reason] : pinned_fields(table)) {
    if (holds(field, pinned)) return reason;
  }
  const std::vector<std::string> key = table.key();
  const auto is_key = [&](const std::string& name) {
    const FieldPointer column = schema.columns->GetFieldByName(name);
    return column && holds(column, id);
  };
  const auto is_inside = [&](FieldId other) { return holds(field, other); };
  if (std::ranges::any_of(key, is_key) || std::ranges::any_of(schema.identifier_ids, is_inside)) {
    return "it is part of the table's key";
  }
  if (is_in_map_key(schema.columns->fields(), id)) return "it is a map's key";
  const auto is_ours = [&](const FieldPointer& column) {
    return is_metadata_column(column->name()) && holds(column, id);
  };
  if (std::ranges::any_of(schema.columns->fields(), is_ours)) return "streammill keeps that column";
  return "";
}

bool ends_age_limit(const Metadata& table, const std::string& path, const arrow::DataType& type) {
  return !table.property(property::max_age_ms).empty() &&
         table.property(property::event_time) == path && type.id() != arrow::Type::TIMESTAMP &&
         type.id() != arrow::Type::DATE32;
}

/// `old` with the type of `wanted`, and a new id.
FieldPointer replacement(const arrow::Field& old, const arrow::Field& wanted, FieldId id) {
  FieldPointer field = with_id(*wanted.WithName(old.name())->WithNullable(old.nullable()), id);
  const std::string key(source_name_key);
  if (const auto source = old.metadata()->Get(key); source.ok()) {
    field = field->WithMergedMetadata(arrow::key_value_metadata({key}, {*source}));
  }
  return field;
}

arrow::FieldVector replaced(arrow::FieldVector fields, const Replacements& replacements) {
  for (FieldPointer& field : fields) {
    const arrow::FieldVector& nested = nested_fields(*field->type());
    if (const auto found = replacements.find(id_of(*field)); found != replacements.end()) {
      field = found->second;
    } else if (!nested.empty()) {
      field = field->WithType(with_nested_fields(*field->type(), replaced(nested, replacements)));
    }
  }
  return fields;
}

DataPointer as_text(const arrow::Field& field, const DataPointer& values) {
  const auto encoder = JsonEncoder::of_column(field, arrow::MakeArray(values));
  // The encoder would spell bytes as base64, which is not what they say.
  const bool is_bytes = field.type()->id() == arrow::Type::BINARY;
  arrow::StringBuilder texts;
  Bytes text = Bytes::unlimited();
  for (std::int64_t row = 0; row < values->length; ++row) {
    text.truncate(0);
    if (const auto bytes = is_bytes ? encoder->bytes(row) : std::nullopt) {
      if (!is_utf8(*bytes)) throw Inexact(id_of(field), fmt("{} is not UTF-8", in_quotes(*bytes)));
      check(texts.Append(*bytes));
    } else {
      check(encoder->append_text(row, text) ? texts.Append(text.view()) : texts.AppendNull());
    }
  }
  return unwrap(texts.Finish())->data();
}

DataPointer converted_values(const FieldPointer& from, const FieldPointer& to,
                             const DataPointer& values) {
  if (to->type()->id() == arrow::Type::STRING) return as_text(*from, values);
  // A required field is null wherever a struct around it is.
  const auto rows = arrow::RecordBatch::Make(arrow::schema({from->WithNullable(true)}),
                                             values->length, arrow::ArrayDataVector{values});
  const Fitted fitted = fit(*rows, arrow::schema({to->WithNullable(true)}),
                            {.parses_text = true, .takes_epoch_numbers = true});
  if (fitted.misfits.empty()) return fitted.rows->column_data(0);
  throw Inexact(id_of(*from), fmt("its value {} is not exact as {}",
                                  in_quotes(fitted.misfits[0].json), type_name(*to)));
}

/// `columns` as `to`, where a field has another id only if its values change.
arrow::ArrayDataVector converted(arrow::ArrayDataVector columns, const arrow::FieldVector& from,
                                 const arrow::FieldVector& to) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    DataPointer& column = columns[index];
    const arrow::DataType& type = *from[index]->type();
    if (id_of(*from[index]) != id_of(*to[index])) {
      column = converted_values(from[index], to[index], column);
    } else if (type.num_fields() > 0) {
      column = column->Copy();
      column->type = to[index]->type();
      // A map's one child has no id on either side, so it is gone through like a struct.
      column->child_data = converted(column->child_data, type.fields(), column->type->fields());
    }
  }
  return columns;
}

Schema schema_with(const Metadata& table, const Replacements& replacements) {
  Schema schema = table.schema();
  schema.columns = arrow::schema(replaced(schema.columns->fields(), replacements));
  return with_schema_id(table, std::move(schema));
}

/// Gives the fields, which are by id, the types of `wanted`. Throws Inexact.
void rewrite_as(Table& table, const Replacements& wanted, Call& call) {
  const MetadataPointer base = table.shared_metadata();
  Replacements replacements;
  FieldId last_id = base->last_column_id;
  for (const auto& [id, field] : wanted) {
    replacements[id] = replacement(*base->schema().find(id), *field, ++last_id);
  }
  const Schema schema = schema_with(*base, replacements);

  std::vector<Run> runs;
  for (FileTask& task : plan_scan(table, base->head(), nullptr, call)) {
    runs.push_back({std::move(task)});
  }
  Rewrite rewrite(table, std::move(runs), schema, [&](const Rewrite::Batch& rows) {
    return arrow::RecordBatch::Make(
        schema.columns, rows->num_rows(),
        converted(rows->column_data(), base->schema().columns->fields(), schema.columns->fields()));
  });
  Effort effort = Effort::unlimited();
  rewrite.advance(effort, call);

  Commit change = rewrite.hand_over();
  change.schema = schema;
  change.removed.clear();
  change.removes_all = true;
  change.prepare = [&](Table& current, Update&) {
    if (have_same_head(current.metadata(), *base) &&
        current.metadata().last_column_id == base->last_column_id) {
      return;
    }
    throw Error(ErrorCode::commit_conflict,
                fmt("the table {} kept changing while it was being rewritten. Stop its writers, "
                    "and try again.",
                    in_quotes(current.name().text())));
  };
  commit(table, change, call);
}

FieldPointer require_field(const Table& table, const std::string& path) {
  const Schema& schema = table.metadata().schema();
  if (FieldPointer field = schema.find(path)) return field;
  std::vector<std::string> known;
  for (FieldId id = 1; id <= schema.highest_id(); ++id) {
    if (std::string other = schema.path_of(id); !other.empty()) known.push_back(std::move(other));
  }
  throw Error(ErrorCode::invalid_argument,
              fmt("the table {} has no column {}.{}", in_quotes(table.name().text()),
                  in_quotes(path), did_you_mean(path, known)));
}

void retype_once(Table& table, const std::string& path, const FieldPointer& wanted, Call& call) {
  const Metadata& metadata = table.metadata();
  const FieldPointer old = require_field(table, path);
  if (type_name(*old) == type_name(*wanted) && !holds_json_text(*old)) return;
  const auto refusal = [&](std::string_view reason, std::string_view remedy) {
    return Error(ErrorCode::invalid_argument,
                 fmt("cannot change {} of the table {} from {} to {}: {}. {}", in_quotes(path),
                     in_quotes(table.name().text()), printable(type_name(*old)), type_name(*wanted),
                     reason, remedy));
  };
  if (const std::string reason = obstacle(metadata, old); !reason.empty()) {
    throw refusal(reason, "Land in a new table instead.");
  }
  if (ends_age_limit(metadata, path, *wanted->type())) {
    throw refusal("the table's age limit goes by it", "Choose timestamptz, timestamp or date.");
  }
  if (is_promotion(*old->type(), *wanted->type())) {
    commit(table,
           {.base_schema_id = metadata.current_schema_id,
            .schema = schema_with(metadata, {{id_of(*old), old->WithType(wanted->type())}}),
            .keeps_rows = true},
           call);
    return;
  }
  try {
    rewrite_as(table, {{id_of(*old), wanted}}, call);
  } catch (const Inexact& error) {
    throw refusal(error.what(), "Nothing has changed. Choose a type that holds every value.");
  }
}

std::int64_t bytes_of(Table& table, Call& call) {
  std::int64_t bytes = 0;
  for (const LiveFile& entry : live_files(table, table.metadata().head(), call)) {
    bytes += entry->file.bytes;
  }
  return bytes;
}

std::map<FieldId, std::string> widen_once(Table& table, std::span<const FieldId> fields,
                                          Call& call) {
  const MetadataPointer base = table.shared_metadata();
  std::map<FieldId, std::string> refusals;
  const auto refuse = [&](FieldId id, std::string_view reason) {
    refusals[id] =
        fmt("{} cannot be widened to double: {}.", in_quotes(base->schema().path_of(id)), reason);
  };
  const bool is_too_large = bytes_of(table, call) > max_widened_bytes;
  Replacements wanted;
  for (const FieldId id : fields) {
    const FieldPointer field = base->schema().find(id);
    // Another writer has been there first.
    if (!field || !arrow::is_integer(field->type()->id())) continue;
    if (const std::string reason = obstacle(*base, field); !reason.empty()) {
      refuse(id, reason);
    } else if (is_too_large) {
      refuse(id, fmt("the table is over {}. Rewrite it with `streammill table retype`",
                     format_bytes(max_widened_bytes)));
    } else {
      wanted[id] = arrow::field("", arrow::float64());
    }
  }
  while (!wanted.empty()) {
    try {
      rewrite_as(table, wanted, call);
      break;
    } catch (const Inexact& error) {
      refuse(error.field, error.what());
      wanted.erase(error.field);
    }
  }
  return refusals;
}

}  // namespace

void retype(Table& table, const std::string& path, const std::string& type, Call& call) {
  const std::optional<FieldPointer> wanted = field_of_type("", type);
  if (!wanted) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} is not a type. Use boolean, int, long, float, double, decimal(P, S), date, "
                    "time, timestamp, timestamptz, string, uuid, binary or fixed[N].",
                    in_quotes(type)));
  }
  table.refresh(call);
  table.require_writable();
  retry_conflicts(table, attempts, call, [&] { retype_once(table, path, *wanted, call); });
}

std::map<FieldId, std::string> widen_to_double(Table& table, std::span<const FieldId> fields,
                                               Call& call) {
  table.refresh(call);
  return retry_conflicts(table, attempts, call, [&] { return widen_once(table, fields, call); });
}

}  // namespace streammill::lake
