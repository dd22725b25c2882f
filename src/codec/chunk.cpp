#include "codec/chunk.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "codec/json/misfit.h"
#include "codec/json/parser.h"
#include "schema/declared.h"
#include "schema/names.h"

namespace streammill {
namespace {

json::Fields::KeyFilter key_filter(const DecodeOptions& options) {
  const bool by_query = options.query && !options.query->everything;
  if (!options.columns && !options.declared && !by_query) return nullptr;
  return [&options](std::string_view key) {
    const auto among = [](const std::vector<std::string>& names, std::string_view name) {
      return std::ranges::find(names, name) != names.end();
    };
    // People choose a field by its column's name, which may have a suffix.
    const std::string column = distinct_names({std::string(key)}, {.avoid_metadata = true}).front();
    return (!options.columns || among(*options.columns, column)) &&
           (!options.declared || among(options.declared->shape.names, key)) &&
           (!options.query || options.query->may_use_key(key));
  };
}

/// Turns each message's value into its payload fields, or else keeps it as it came.
class ValueDecoder {
 public:
  ValueDecoder(const DecodeOptions& options, const Budget& budget, Chunk& chunk)
      : format_(options.format),
        declared_(options.declared.get()),
        chunk_(&chunk),
        values_(budget),
        errors_(budget),
        value_bytes_(budget),
        tombstones_(budget),
        budget_(budget) {
    chunk.payload = json::Fields::top_level(budget, key_filter(options));
  }

  void decode(std::size_t row, const Message& message) {
    const auto value = message.value();
    if (!value) {
      tombstones_.set(row);
    } else if (format_ == Format::bytes) {
      values_.set(row, *value);
    } else if (format_ == Format::text) {
      keep(row, *value);
    } else if (const auto parsed = parser_.parse_padded(*value);
               parsed.error() != simdjson::SUCCESS) {
      fail(row, message, *value, json::explain(parsed.error()));
    } else if (!parsed.value_unsafe().is_object()) {
      fail(row, message, *value,
           fmt("the JSON is {}, not an object", json::kind_of(parsed.value_unsafe())));
    } else if (const auto reason = declared_ != nullptr
                                       ? json::misfit(parsed.value_unsafe(), declared_->shape)
                                       : std::nullopt) {
      fail(row, message, *value, *reason);
    } else if (!chunk_->payload->set(row, parsed.value_unsafe())) {
      throw_too_many_columns();
    }
  }

  void finish(std::size_t rows) {
    chunk_->payload->shrink();
    Findings& findings = chunk_->findings;
    findings.payload = chunk_->payload->shape();
    findings.skipped_keys = chunk_->payload->skipped_keys();
    findings.tombstones = static_cast<std::int64_t>(tombstones_.count());
    if (!values_.empty()) {
      chunk_->values =
          values_.finish(format_ == Format::bytes ? arrow::binary() : arrow::utf8(), rows);
    }
    if (!errors_.empty()) chunk_->errors = errors_.finish(arrow::utf8(), rows);
    if (!value_bytes_.empty()) chunk_->value_bytes = value_bytes_.finish(arrow::binary(), rows);
    chunk_->tombstones =
        make_array(arrow::boolean(), rows, Flags(budget_), {tombstones_.finish(rows)});
  }

 private:
  void keep(std::size_t row, std::string_view value) {
    const bool is_text = is_utf8(value);
    (is_text ? values_ : value_bytes_).set(row, value);
    if (!is_text) ++chunk_->findings.binary_values;
  }

  void fail(std::size_t row, const Message& message, std::string_view value,
            const std::string& reason) {
    keep(row, value);
    errors_.set_own(row, reason);
    if (chunk_->findings.failures++ > 0) return;
    chunk_->findings.first_failure =
        fmt("partition {}, offset {}: {}", message.partition, message.offset_text(), reason);
  }

  Format format_;
  const DeclaredSchema* declared_;
  Chunk* chunk_;
  json::Parser parser_;
  SparseStrings values_;
  SparseStrings errors_;
  SparseStrings value_bytes_;
  Flags tombstones_;
  Budget budget_;
};

}  // namespace

void Findings::include(const Findings& later) {
  rows += later.rows;
  widen_row(payload, later.payload);
  if (skipped_keys.size() < later.skipped_keys.size()) skipped_keys = later.skipped_keys;
  if (failures == 0) first_failure = later.first_failure;
  failures += later.failures;
  tombstones += later.tombstones;
  binary_keys += later.binary_keys;
  binary_values += later.binary_values;
  binary_headers += later.binary_headers;
}

std::string Findings::absent_field(std::string_view name) const {
  return fmt("No message read has a top-level field {}, so it is taken as null.{}", in_quotes(name),
             did_you_mean(name, skipped_keys));
}

Chunk Chunk::decode(std::string_view topic, std::span<const Message> messages,
                    const DecodeOptions& options, const Budget& budget) {
  constexpr std::size_t ahead = 4;
  Chunk chunk{.findings = {.rows = static_cast<std::int64_t>(messages.size())}};
  EnvelopeBuilder envelope(options, budget);
  ValueDecoder values(options, budget, chunk);
  for (std::size_t row = 0; row < messages.size(); ++row) {
    if (row + ahead < messages.size()) messages[row + ahead].prefetch();
    values.decode(row, messages[row]);
    envelope.set(row, messages[row]);
  }
  values.finish(messages.size());
  chunk.envelope = envelope.finish(topic, messages);
  chunk.findings.binary_keys = chunk.envelope.binary_keys;
  chunk.findings.binary_headers = chunk.envelope.binary_headers;
  return chunk;
}

}  // namespace streammill
