#include "read/fixed_columns.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "lake/evolve.h"
#include "lake/fitting/members.h"
#include "lake/rescued.h"
#include "lake/restored_json.h"
#include "read/job.h"
#include "schema/landed_names.h"

namespace streammill {
namespace {

using Field = std::shared_ptr<arrow::Field>;

Findings survey(Job& job, ReadOptions options) {
  Findings findings;
  for (const bool newest_first : {false, true}) {
    if (newest_first) {
      if (!options.selection.limit || findings.rows < *options.selection.limit) break;
      if (const auto chosen = options.selection.chosen_partitions(); !chosen.empty()) {
        options.selection.partitions = chosen;
      }
      options.selection.offset = {};
    }
    Topic topic(job, options);
    findings.include(topic.survey(topic.decode_options(), Order::streamed));
  }
  return findings;
}

Field in_common_types(const Field& field) {
  const arrow::DataType& type = *field->type();
  if (lake::is_uuid(*field) || type.id() == arrow::Type::TIME64) {
    return field->WithType(arrow::utf8());
  }
  if (type.id() == arrow::Type::FIXED_SIZE_BINARY) return field->WithType(arrow::binary());
  arrow::FieldVector parts = lake::nested_fields(type);
  if (parts.empty()) return field;
  for (Field& part : parts) part = in_common_types(part);
  return field->WithType(lake::with_nested_fields(type, parts));
}

std::string place_of(const arrow::RecordBatch& rows, std::int64_t row) {
  const auto cell = [&](std::string_view column) {
    return unwrap(rows.GetColumnByName(std::string(column))->GetScalar(row))->ToString();
  };
  return fmt("partition {}, offset {}", cell(meta::partition), cell(meta::offset));
}

}  // namespace

SampledColumns sample_columns(Broker& broker, ReadOptions options, Call& call) {
  options.selection.offset.newest_first = false;
  options.decode.naming = broker.naming();
  options.decode.occasional_columns = true;
  Job job(broker, options, call);
  const bool needs_sample = !options.decode.fixes_columns() && !is_undecoded(options.decode.format);
  Findings findings = needs_sample ? survey(job, options) : Findings();
  if (needs_sample && findings.rows == 0) {
    // A stream that starts after the last message still has the topic's columns.
    options.selection = {.topic = options.selection.topic, .limit = options.selection.limit};
    options.selection.offset.newest_first = false;
    findings = survey(job, options);
  }
  const bool is_blind = needs_sample && findings.rows == 0 && !options.decode.schema;
  const Layout layout(std::move(findings), options.decode);
  const auto columns = unwrap(layout.schema()->AddField(
      layout.schema()->num_fields(), json_text_field(std::string(meta::rescued), arrow::utf8())));
  const std::array no_rows{unwrap(arrow::RecordBatch::MakeEmpty(columns))};
  arrow::FieldVector fields = lake::schema_for(no_rows).columns->fields();
  for (Field& field : fields) field = in_common_types(field);

  SampledColumns sampled{.schema = {.columns = arrow::schema(fields)}};
  for (const std::string& warning : layout.warnings()) {
    sampled.warnings.push_back("In the sample: " + warning);
  }
  if (is_blind) {
    sampled.warnings.push_back(
        fmt("{} has no message to take columns from, so every field will be in {}. Give a schema.",
            in_quotes(options.selection.topic), meta::rescued));
  }
  return sampled;
}

FixedColumns::FixedColumns(const lake::Schema& schema, DecodeOptions options)
    : columns_(schema.columns), options_(std::move(options)) {
  options_.occasional_columns = true;
  if (const Field kept = columns_->GetFieldByName(std::string(meta::rescued))) {
    if (kept->type()->id() == arrow::Type::STRING) return;
    throw Error(ErrorCode::invalid_argument,
                fmt("{} holds JSON text. Give it the type string.", meta::rescued));
  }
  if (options_.columns || is_undecoded(options_.format)) return;
  options_.columns.emplace();
  for (const Field& field : columns_->fields()) {
    options_.columns->emplace_back(lake::fitting::source_name(*field));
  }
}

bool FixedColumns::has(std::string_view column) const {
  return columns_->GetFieldIndex(column) >= 0;
}

bool FixedColumns::needs_messages() const {
  return std::ranges::any_of(columns_->fields(),
                             [](const Field& column) { return lake::holds_decimals(*column); });
}

void FixedColumns::count_undecoded(const Findings& findings) {
  const bool wants_keys = has(meta::key) && findings.key_failures > 0;
  if (findings.failures == 0 && !wants_keys) return;
  if (undecoded_.rows == 0) {
    undecoded_.example =
        findings.failures > 0 ? findings.first_failure : findings.first_key_failure;
  }
  undecoded_.rows += std::max(findings.failures, wants_keys ? findings.key_failures : 0);
  if (has(meta::error)) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("cannot decode the message at {}. Mend the schema, or add the string columns {} "
                  "and {} to it, which keep such messages.",
                  undecoded_.example, meta::error, meta::value));
}

std::shared_ptr<arrow::RecordBatch> FixedColumns::fit(Chunk chunk,
                                                      std::span<const Message> messages) {
  count_undecoded(chunk.findings);
  const Layout layout(chunk.findings, options_);
  const Budget budget = chunk.budget;
  const std::shared_ptr<arrow::RecordBatch> decoded =
      lake::with_exact_decimals(layout.finish(std::move(chunk)), messages, *columns_, budget);
  const bool rescues = has(meta::rescued);
  std::vector<int> wanted;
  for (int i = 0; i < decoded->num_columns(); ++i) {
    const std::string& name = decoded->column_name(i);
    if (has(name) || !is_metadata_column(name)) wanted.push_back(i);
  }
  const lake::Fitted fitted = lake::fit(*unwrap(decoded->SelectColumns(wanted)), columns_);

  lake::RescuedValues values;
  for (const lake::Misfit& misfit : fitted.misfits) {
    if (!rescues && misfit.kind == lake::Misfit::Kind::no_column) continue;
    const auto described = [&] { return place_of(*decoded, misfit.row) + ": " + misfit.reason; };
    if (!rescues || misfit.kind == lake::Misfit::Kind::missing) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the schema does not fit the message at {}. Mend the schema{}.", described(),
                      rescues ? "" : ", or add the string column _sm_rescued to keep such values"));
    }
    if (rescued_.example.empty()) rescued_.example = described();
    values.add(misfit);
  }
  if (values.rows() == 0) return fitted.rows;
  rescued_.rows += values.rows();
  std::vector<ArrayData> arrays = fitted.rows->column_data();
  arrays[columns_->GetFieldIndex(meta::rescued)] = values.column(decoded->num_rows());
  return arrow::RecordBatch::Make(columns_, decoded->num_rows(), std::move(arrays));
}

}  // namespace streammill
