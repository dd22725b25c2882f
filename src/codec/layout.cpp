#include "codec/layout.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "schema/arrow_types.h"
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

}  // namespace

Layout::Layout(Findings findings, const DecodeOptions& options) {
  if (std::string rows = unusual_rows(findings, options.format); !rows.empty()) {
    warnings_.push_back(std::move(rows));
  }
  for (auto& field : Envelope::fields(options.key_format)) {
    add(std::move(field),
        [i = fields_.size()](Chunk& chunk, const DataType&) { return chunk.envelope.columns[i]; });
  }
  add_payload(findings, options);
  add_occasional(findings, options.format);
  schema_ = arrow::schema(fields_);
}

void Layout::add(std::shared_ptr<arrow::Field> field, Source source) {
  fields_.push_back(std::move(field));
  sources_.push_back(std::move(source));
}

void Layout::add_payload(Findings& findings, const DecodeOptions& options) {
  Shape& payload = findings.payload;
  settle(payload);
  const std::vector<std::string> names = distinct_names(payload.names, {.avoid_metadata = true});
  const auto add_field = [&](std::size_t i) {
    auto field = to_field(names[i], payload.children[i]);
    add(std::move(field), [key = payload.names[i], shape = std::move(payload.children[i])](
                              Chunk& chunk, const DataType& type) {
      return chunk.payload->finish(key, static_cast<std::size_t>(chunk.findings.rows), shape, type);
    });
  };
  if (!options.columns) {
    for (std::size_t i = 0; i < names.size(); ++i) add_field(i);
    return;
  }
  for (auto name = options.columns->begin(); name != options.columns->end(); ++name) {
    const bool repeated = std::find(options.columns->begin(), name, *name) != name;
    if (repeated || is_metadata_column(*name)) continue;
    if (const auto found = std::ranges::find(names, *name); found != names.end()) {
      add_field(static_cast<std::size_t>(found - names.begin()));
      continue;
    }
    add(arrow::field(*name, arrow::null()), [](Chunk&, const DataType&) { return nullptr; });
    if (findings.rows == 0) continue;
    warnings_.push_back(fmt("No message read has a top-level field {}, so that column is null.{}",
                            in_quotes(*name), did_you_mean(*name, findings.skipped_keys)));
  }
}

void Layout::add_occasional(const Findings& findings, Format format) {
  const auto add_if = [this](bool needed, std::string_view name, DataType type, auto pick) {
    if (!needed) return;
    add(arrow::field(std::string(name), std::move(type)),
        [pick](Chunk& chunk, const DataType&) { return std::invoke(pick, chunk); });
  };
  const bool undecoded = format == Format::text || format == Format::bytes;
  add_if(undecoded || findings.failures > 0, meta::value,
         format == Format::bytes ? arrow::binary() : arrow::utf8(), &Chunk::values);
  add_if(findings.failures > 0, meta::error, arrow::utf8(), &Chunk::errors);
  add_if(findings.tombstones > 0, meta::tombstone, arrow::boolean(), &Chunk::tombstones);
  add_if(findings.binary_keys > 0, meta::key_bytes, arrow::binary(),
         [](Chunk& chunk) { return chunk.envelope.key_bytes; });
  add_if(findings.binary_values > 0, meta::value_bytes, arrow::binary(), &Chunk::value_bytes);
  add_if(findings.binary_headers > 0, meta::headers_bytes, Envelope::header_bytes_type(),
         [](Chunk& chunk) { return chunk.envelope.headers_bytes; });
}

std::shared_ptr<arrow::RecordBatch> Layout::finish(Chunk chunk) const {
  const std::int64_t rows = chunk.findings.rows;
  std::vector<ArrayData> columns;
  columns.reserve(fields_.size());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const DataType& type = fields_[i]->type();
    const ArrayData column = sources_[i](chunk, type);
    columns.push_back(column ? column : null_array(type, static_cast<std::size_t>(rows)));
  }
  return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
}

}  // namespace streammill
