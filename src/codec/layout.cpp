#include "codec/layout.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "codec/typed/caveats.h"
#include "schema/arrow_types.h"
#include "schema/names.h"

namespace streammill {
namespace {

std::string unusual_rows(const Findings& found, const DecodeOptions& options) {
  std::vector<std::string> parts;
  if (found.failures > 0) {
    parts.push_back(fmt("{} could not be decoded (see _sm_error and {}; the first is at {})",
                        with_commas(found.failures),
                        found.binary_values == found.failures ? meta::value_bytes : meta::value,
                        found.first_failure));
  }
  if (found.key_failures > 0) {
    parts.push_back(fmt("{} {} a key that could not be decoded (see {}; the first is at {})",
                        with_commas(found.key_failures), found.key_failures == 1 ? "has" : "have",
                        meta::key_bytes, found.first_key_failure));
  }
  const auto count = [&](std::int64_t rows, std::string_view what, std::string_view column) {
    if (rows == 0) return;
    parts.push_back(
        fmt("{} {} {} (see {})", with_commas(rows), rows == 1 ? "has" : "have", what, column));
  };
  count(options.format == Format::text ? found.binary_values : 0, "a value that is not UTF-8",
        meta::value_bytes);
  count(found.tombstones, "no value", meta::tombstone);
  count(found.binary_keys, "a key that is not UTF-8", meta::key_bytes);
  count(found.binary_headers, "a header that is not UTF-8", meta::headers_bytes);
  if (parts.empty()) return "";
  const bool none_decoded = found.failures > 0 && found.failures + found.tombstones == found.rows &&
                            found.framed_failures == 0 && !options.schema;
  return fmt("Of {}, {}.{}", counted(found.rows, "row"), join(parts, "; "),
             none_decoded ? " If the topic does not hold JSON objects, set format to 'text' or "
                            "'bytes', or give its schema."
                          : "");
}

std::string about_registries(const Findings& found, const DecodeOptions& options) {
  constexpr std::string_view setting =
      "Set schema_registry_url, or glue_region for AWS Glue, on the profile or in its URL";
  if (found.framed_failures > 0) {
    return fmt("The messages are framed for a schema registry. {}.", setting);
  }
  if (found.framed_by_given_schema > 0) {
    return fmt(
        "{} had a schema registry's prefix, and went by the given schema, which may not be "
        "the one that wrote them. {}.",
        counted(found.framed_by_given_schema, "message"), setting);
  }
  // A few binary keys look framed by chance.
  if (found.framed_keys * 2 <= found.rows || is_undecoded(options.key_format) ||
      is_undecoded(options.format)) {
    return "";
  }
  return fmt("The keys are framed for a schema registry. {}.", setting);
}

/// Looks only into the fields that the query names.
template <class Test>
bool holds(const arrow::Field& field, const QueryNames& query, const Test& test) {
  const arrow::DataType& type = *field.type();
  if (const auto* map = dynamic_cast<const arrow::MapType*>(&type)) {
    return holds(*map->item_field(), query, test);
  }
  return test(field) || std::ranges::any_of(type.fields(), [&](const FieldPointer& child) {
           const bool named = type.id() != arrow::Type::STRUCT || query.names(child->name());
           return named && holds(*child, query, test);
         });
}

arrow::FieldVector fields_of(Shape payload) {
  settle(payload, false);
  arrow::FieldVector fields;
  for (std::string& name : payload.names) {
    fields.push_back(to_field(std::move(name), payload.children[fields.size()]));
  }
  return fields;
}

}  // namespace

Layout::Layout(Findings findings, const DecodeOptions& options) {
  warnings_ = {unusual_rows(findings, options), about_registries(findings, options)};
  std::erase(warnings_, "");
  std::ranges::move(schema_caveats(findings, options), std::back_inserter(warnings_));
  const arrow::FieldVector envelope = Envelope::fields(options);
  for (std::size_t i = 0; i < envelope.size(); ++i) {
    if (!options.wants_metadata(envelope[i]->name())) continue;
    columns_.push_back({envelope[i], [i](Chunk& chunk) { return chunk.envelope.columns[i]; }});
  }
  add_payload(payload_columns(findings, options), findings, options);
  add_occasional(findings, options);
  arrow::FieldVector fields;
  for (const Column& column : columns_) fields.push_back(column.field);
  schema_ = arrow::schema(fields);
}

bool Layout::agrees_with(const Layout& earlier) const {
  return schema_->Equals(*earlier.schema_, true) &&
         std::ranges::includes(defaults_, earlier.defaults_);
}

void Layout::note_queried_fields(const arrow::FieldVector& payload, const QueryNames& query) {
  const auto is_untyped = [](const auto& field) { return field.type()->id() == arrow::Type::NA; };
  std::vector<std::string> mixed;
  for (const FieldPointer& field : payload) {
    // Any key that was decoded for a query without a star is named by it, if only with a suffix.
    if (query.everything && !query.names(field->name())) continue;
    if (holds(*field, query, is_untyped)) has_untyped_field_ = true;
    if (holds(*field, query, has_json_marker)) mixed.push_back(in_quotes(field->name()));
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

std::vector<Layout::Column> Layout::payload_columns(Findings& findings,
                                                    const DecodeOptions& options) {
  if (findings.schemas.empty() && !options.schema && !options.declared) {
    if (options.query) note_queried_fields(fields_of(findings.payload), *options.query);
    return inferred_columns(findings.payload, options.query.has_value());
  }
  JoinedColumns joined(findings, options);
  // What one Avro or Protobuf schema has as JSON text, it has by design.
  const bool is_of_one_type = joined.defaults.size() == 1 &&
                              joined.defaults.begin()->first->codec &&
                              findings.payload.names.empty();
  if (options.query && !options.declared && !is_of_one_type) {
    note_queried_fields(joined.joined, *options.query);
  }
  defaults_ = std::move(joined.defaults);
  return std::move(joined.columns);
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
  const auto add_if = [&](bool needed, std::string_view name, DataType type,
                          std::function<ArrayData(Chunk&)> source) {
    const bool asked_for = options.query ? options.query->names(name) : options.occasional_columns;
    if (!asked_for && !(needed && options.wants_metadata(name))) return;
    columns_.push_back({arrow::field(std::string(name), std::move(type)), std::move(source)});
  };
  add_if(is_undecoded(options.format) || findings.failures > 0, meta::value,
         options.format == Format::bytes ? arrow::binary() : arrow::utf8(), &Chunk::values);
  add_if(findings.failures + findings.key_failures > 0, meta::error, arrow::utf8(), &Chunk::errors);
  add_if(findings.tombstones > 0, meta::tombstone, arrow::boolean(), &Chunk::tombstones);
  add_if(findings.binary_keys + findings.typed_keys + findings.key_failures > 0, meta::key_bytes,
         arrow::binary(), [](Chunk& chunk) { return chunk.envelope.key_bytes; });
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
