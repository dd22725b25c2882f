#include "codec/layout.h"

#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "schema/arrow_types.h"
#include "schema/declared.h"
#include "schema/names.h"

namespace streammill {
namespace {

std::string unusual_rows(const Findings& found, Format format) {
  std::vector<std::string> parts;
  if (found.failures > 0) {
    parts.push_back(fmt("{} could not be decoded (see _sm_error and {}; the first is at {})",
                        with_commas(found.failures),
                        found.binary_values == found.failures ? meta::value_bytes : meta::value,
                        found.first_failure));
  }
  const auto count = [&](std::int64_t rows, std::string_view what, std::string_view column) {
    if (rows == 0) return;
    parts.push_back(
        fmt("{} {} {} (see {})", with_commas(rows), rows == 1 ? "has" : "have", what, column));
  };
  count(format == Format::text ? found.binary_values : 0, "a value that is not UTF-8",
        meta::value_bytes);
  count(found.tombstones, "no value", meta::tombstone);
  count(found.binary_keys, "a key that is not UTF-8", meta::key_bytes);
  count(found.binary_headers, "a header that is not UTF-8", meta::headers_bytes);
  if (parts.empty()) return "";
  const bool none_decoded = found.failures > 0 && found.failures + found.tombstones == found.rows;
  return fmt("Of {}, {}.{}", counted(found.rows, "row"), join(parts, "; "),
             none_decoded ? " If the topic does not hold JSON objects, set format to 'text' or "
                            "'bytes'."
                          : "");
}

/// Looks only into the fields that the query names.
bool holds(const Shape& shape, Kind kind, const QueryNames& query) {
  for (std::size_t i = 0; i < shape.children.size(); ++i) {
    const bool named = shape.names.empty() || query.names(shape.names[i]);
    if (named && holds(shape.children[i], kind, query)) return true;
  }
  return shape.kind == kind;
}

ArrayData cast(const ArrayData& values, const arrow::Field& field) {
  if (values->type->Equals(field.type())) return values;
  const auto result = arrow::compute::Cast(values, field.type());
  if (result.ok()) return result->array();
  throw Error(ErrorCode::invalid_argument,
              fmt("a value of {} cannot become {} ({}). Give it a wider type in schema.",
                  in_quotes(field.name()), printable(field.type()->ToString()),
                  printable(result.status().message())));
}

}  // namespace

Layout::Layout(Findings findings, const DecodeOptions& options) {
  if (std::string rows = unusual_rows(findings, options.format); !rows.empty()) {
    warnings_.push_back(std::move(rows));
  }
  if (options.query && !options.declared) note_queried_fields(findings.payload, *options.query);
  const arrow::FieldVector envelope = Envelope::fields(options);
  for (std::size_t i = 0; i < envelope.size(); ++i) {
    if (!options.wants_metadata(envelope[i]->name())) continue;
    columns_.push_back({envelope[i], [i](Chunk& chunk) { return chunk.envelope.columns[i]; }});
  }
  add_payload(options.declared ? declared_columns(*options.declared)
                               : inferred_columns(findings.payload, options.query.has_value()),
              findings, options);
  add_occasional(findings, options);
  arrow::FieldVector fields;
  for (const Column& column : columns_) fields.push_back(column.field);
  schema_ = arrow::schema(fields);
}

void Layout::note_queried_fields(const Shape& payload, const QueryNames& query) {
  std::vector<std::string> mixed;
  for (std::size_t i = 0; i < payload.names.size(); ++i) {
    // Any key that was decoded for a query without a star is named by it, if only with a suffix.
    if (query.everything && !query.names(payload.names[i])) continue;
    if (holds(payload.children[i], Kind::null, query)) has_untyped_field_ = true;
    if (holds(payload.children[i], Kind::json, query)) mixed.push_back(in_quotes(payload.names[i]));
  }
  if (mixed.empty()) return;
  mixed_fields_ = fmt(
      "Values of mixed types in {} are compared and sorted as text; try_cast(… AS DOUBLE) takes "
      "the numbers.",
      join(mixed, ", "));
  warnings_.push_back(mixed_fields_);
}

std::vector<Layout::Column> Layout::inferred_columns(Shape& payload, bool for_sql) {
  settle(payload, for_sql);
  std::vector<Column> columns;
  for (std::string& name :
       distinct_names(payload.names, {.avoid_metadata = true, .ignore_case = for_sql})) {
    const std::size_t i = columns.size();
    auto field = to_field(std::move(name), payload.children[i], {.ignore_case = for_sql});
    columns.push_back({field, [key = payload.names[i], shape = std::move(payload.children[i]),
                               type = field->type()](Chunk& chunk) {
                         return chunk.payload->finish(key, chunk.rows(), shape, type);
                       }});
  }
  return columns;
}

std::vector<Layout::Column> Layout::declared_columns(const DeclaredSchema& declared) {
  std::vector<Column> columns;
  for (const auto& field : declared.fields) {
    const Shape& shape = declared.shape.children[columns.size()];
    columns.push_back(
        {field, [field, shape, type = to_field("", shape)->type()](Chunk& chunk) {
           return cast(chunk.payload->finish(field->name(), chunk.rows(), shape, type), *field);
         }});
  }
  return columns;
}

void Layout::add_payload(std::vector<Column> payload, const Findings& findings,
                         const DecodeOptions& options) {
  if (options.query) {
    std::erase_if(payload, [&](const Column& column) {
      return !options.query->may_use(column.field->name());
    });
  }
  if (!options.columns) {
    columns_.insert(columns_.end(), payload.begin(), payload.end());
    return;
  }
  const auto name_of = [](const Column& column) { return column.field->name(); };
  for (const std::string& name : *options.columns) {
    const bool repeated = std::ranges::find(columns_, name, name_of) != columns_.end();
    if (repeated || is_metadata_column(name)) continue;
    if (const auto found = std::ranges::find(payload, name, name_of); found != payload.end()) {
      columns_.push_back(*found);
    } else if (!options.query || options.query->may_use(name)) {
      columns_.push_back({arrow::field(name, arrow::null()), [](Chunk&) { return nullptr; }});
      if (findings.rows > 0) warnings_.push_back(findings.absent_field(name));
    }
  }
}

void Layout::add_occasional(const Findings& findings, const DecodeOptions& options) {
  const auto add_if = [&](bool needed, std::string_view name, DataType type, Source source) {
    // A declared schema must hold whatever rows may come.
    const bool asked_for = options.query ? options.query->names(name) : options.declared != nullptr;
    if (!asked_for && !(needed && options.wants_metadata(name))) return;
    columns_.push_back({arrow::field(std::string(name), std::move(type)), std::move(source)});
  };
  const bool undecoded = options.format == Format::text || options.format == Format::bytes;
  add_if(undecoded || findings.failures > 0, meta::value,
         options.format == Format::bytes ? arrow::binary() : arrow::utf8(), &Chunk::values);
  add_if(findings.failures > 0, meta::error, arrow::utf8(), &Chunk::errors);
  add_if(findings.tombstones > 0, meta::tombstone, arrow::boolean(), &Chunk::tombstones);
  add_if(findings.binary_keys > 0, meta::key_bytes, arrow::binary(),
         [](Chunk& chunk) { return chunk.envelope.key_bytes; });
  add_if(findings.binary_values > 0, meta::value_bytes, arrow::binary(), &Chunk::value_bytes);
  add_if(findings.binary_headers > 0, meta::headers_bytes, Envelope::header_bytes_type(),
         [](Chunk& chunk) { return chunk.envelope.headers_bytes; });
}

std::shared_ptr<arrow::RecordBatch> Layout::finish(Chunk chunk) const {
  std::vector<ArrayData> arrays;
  arrays.reserve(columns_.size());
  for (const Column& column : columns_) {
    const ArrayData array = column.source(chunk);
    arrays.push_back(array ? array : null_array(column.field->type(), chunk.rows()));
  }
  return arrow::RecordBatch::Make(schema_, chunk.findings.rows, std::move(arrays));
}

}  // namespace streammill
