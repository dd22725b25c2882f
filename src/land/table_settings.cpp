#include "land/table_settings.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/envelope.h"
#include "land/declared.h"
#include "land/keyed/key_hash.h"
#include "land/keyed_writer.h"

namespace streammill::land {
namespace {

namespace property = lake::property;

bool is_time_transform(std::string_view text) {
  const std::string transform = lower_case(trim(text));
  return std::ranges::any_of(std::array{"year", "month", "day", "hour"},
                             [&](const char* unit) { return transform.starts_with(unit); });
}

/// The columns that the spec says are times, though JSON has them as text or numbers.
std::vector<std::string> time_columns(const PipelineSpec& spec) {
  std::vector<std::string> names;
  if (!spec.event_time.empty()) names.push_back(spec.event_time);
  for (const std::string& term : spec.partition_by) {
    const std::string source = lake::source_of_term(term);
    if (source != trim(term) && is_time_transform(term)) names.push_back(source);
  }
  return names;
}

void make_times(lake::Schema& schema, std::span<const std::string> names) {
  for (const std::string& name : names) {
    const int index = schema.columns->GetFieldIndex(name);
    if (index < 0) continue;
    const auto field = schema.columns->field(index);
    const arrow::Type::type type = field->type()->id();
    if (type != arrow::Type::STRING && !arrow::is_numeric(type)) continue;
    lake::FieldId last_id = lake::id_of(*field) - 1;
    schema.columns = unwrap(schema.columns->SetField(
        index, lake::with_new_ids(lake::field_of_type(name, "timestamptz").value(), last_id)));
  }
}

/// What every table of the spec has, whatever its messages.
std::shared_ptr<arrow::RecordBatch> no_rows(const PipelineSpec& spec) {
  arrow::FieldVector fields = Envelope::fields(spec.decode);
  if (spec.columns) std::ranges::copy(spec.columns->fields(), std::back_inserter(fields));
  return unwrap(arrow::RecordBatch::MakeEmpty(arrow::schema(fields)));
}

[[noreturn]] void refuse(const lake::TableName& name, const std::string& cause,
                         std::string_view remedy) {
  throw Error(ErrorCode::invalid_argument, fmt("{} {}. {}", in_quotes(name.text()), cause, remedy));
}

void check_broker(const PipelineSpec& spec, const lake::TableName& name,
                  const lake::Schema& schema) {
  const auto offsets = schema.columns->GetFieldByName(std::string(meta::offset));
  if (spec.function || !offsets) return;
  if ((offsets->type()->id() == arrow::Type::STRING) == spec.decode.naming.text_offsets) return;
  refuse(name, "holds messages of another kind of broker, whose offsets have another type",
         "Land this topic in a table of its own.");
}

void check_age_column(const PipelineSpec& spec, const lake::TableName& name,
                      const lake::Schema& schema) {
  const auto times = schema.columns->GetFieldByName(spec.event_time);
  if (!spec.max_age || !times || arrow::is_temporal(times->type()->id())) return;
  refuse(name,
         fmt("has {} as {}, which gives its rows no age", in_quotes(spec.event_time),
             lake::type_name(*times)),
         "Make it a timestamptz with `streammill table retype`, or leave out event_time.");
}

}  // namespace

lake::Properties properties_for(const PipelineSpec& spec, std::span<const std::string> key) {
  lake::Properties properties;
  if (!key.empty()) {
    properties = KeyedWriter::table_properties(key);
    properties[std::string(property::key)] =
        nlohmann::json(std::vector(key.begin(), key.end())).dump();
  }
  properties[std::string(property::cdc)] = name_of(spec.cdc);
  if (!spec.event_time.empty()) properties[std::string(property::event_time)] = spec.event_time;
  if (spec.max_age) {
    properties[std::string(property::max_age_ms)] = std::to_string(spec.max_age->count());
  }
  return properties;
}

std::optional<lake::Definition> definition_for(const PipelineSpec& spec,
                                               std::span<const std::string> key,
                                               lake::RowBatches rows) {
  std::vector<std::shared_ptr<arrow::RecordBatch>> shown(rows.begin(), rows.end());
  if (shown.empty() && !spec.function) shown.push_back(no_rows(spec));
  lake::Schema schema = lake::schema_for(shown);
  std::vector<std::string> needed = time_columns(spec);
  if (!spec.columns) make_times(schema, needed);
  needed.insert(needed.end(), key.begin(), key.end());
  std::ranges::transform(spec.partition_by, std::back_inserter(needed), lake::source_of_term);
  if (spec.max_age && spec.event_time.empty()) needed.emplace_back(meta::timestamp);
  for (const std::string& name : needed) {
    if (schema.find(name)) continue;
    if (spec.columns) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the dataset has no field {}, which its key or partition_by needs.{}",
                      in_quotes(name), did_you_mean(name, schema.columns->field_names())));
    }
    if (rows.empty()) return std::nullopt;
    if (spec.function) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the function's rows have no value for {}, so their table cannot be made.{} "
                      "Return that column for each table, or change partition_by or event_time.",
                      in_quotes(name), did_you_mean(name, schema.columns->field_names())));
    }
    throw Error(ErrorCode::invalid_argument,
                fmt("none of the first messages has a value for {}, so the table cannot be made.{} "
                    "Name a field that they have, or raise the rollover to see more of them.",
                    in_quotes(name), did_you_mean(name, schema.columns->field_names())));
  }
  if (spec.is_keyed() && key.empty()) return std::nullopt;
  // A key that cannot be one is refused before a table has it.
  if (spec.is_keyed()) std::ignore = KeyColumns(schema, key);
  lake::PartitionSpec partitions = lake::PartitionSpec::parse(spec.partition_by, schema);
  return lake::Definition{std::move(schema), std::move(partitions), properties_for(spec, key)};
}

void check_suits(const PipelineSpec& spec, const lake::TableName& name,
                 const lake::Metadata& table) {
  const std::string cdc = table.property(property::cdc);
  if (!cdc.empty() && cdc != name_of(spec.cdc)) {
    refuse(name, fmt("was landed with cdc {}, not '{}'", in_quotes(cdc), name_of(spec.cdc)),
           "Give the same cdc, or replace the table with rebuild=True (--rebuild).");
  }
  const std::vector<std::string> key = table.key();
  if (spec.is_keyed() && !key.empty() && !spec.primary_key.empty() && key != spec.primary_key) {
    refuse(name, fmt("has the key {}", in_quotes(join(key, ", "))),
           "Give the same key, or replace the table with rebuild=True (--rebuild).");
  }
  check_broker(spec, name, table.schema());
  check_age_column(spec, name, table.schema());
  if (spec.columns) check_declared(*spec.columns, name, table.schema());
  if (spec.partition_by.empty()) return;
  const auto has = table.spec(table.default_spec_id).terms(table.schema());
  if (has == lake::PartitionSpec::parse(spec.partition_by, table.schema()).terms(table.schema()))
    return;
  refuse(name,
         has.empty() ? "is not partitioned" : "is partitioned by " + in_quotes(join(has, ", ")),
         "Leave out partition_by, or land in a new table.");
}

lake::FitOptions fit_options_for(const PipelineSpec& spec, const lake::Metadata& table) {
  if (spec.columns) return declared_fit;
  const bool has_times = !spec.event_time.empty() ||
                         !table.property(property::event_time).empty() ||
                         std::ranges::any_of(table.spec(table.default_spec_id).fields,
                                             is_time_transform, &lake::PartitionField::transform);
  return {.takes_epoch_numbers = has_times, .cuts_times = has_times};
}

}  // namespace streammill::land
