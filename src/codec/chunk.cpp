#include "codec/chunk.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "codec/json/decimal_text.h"
#include "codec/json/misfit.h"
#include "codec/json/parser.h"
#include "codec/typed/router.h"
#include "codec/typed/typed_keys.h"
#include "schema/declared.h"
#include "schema/names.h"

namespace streammill {
namespace {

json::Fields::KeyFilter key_filter(const DecodeOptions& options) {
  if (options.wants_all_fields()) return nullptr;
  return [&options](std::string_view key) { return options.wants_field(key); };
}

std::string place_of(const Message& message, std::string_view reason) {
  return fmt("partition {}, offset {}: {}", message.partition, message.offset_text(), reason);
}

/// Turns each message's value into its payload fields, or else keeps it as it came.
class ValueDecoder {
 public:
  ValueDecoder(const DecodeOptions& options, const PageSchemas& schemas, Chunk& chunk)
      : options_(&options),
        format_(options.format),
        declared_(options.declared.get()),
        chunk_(&chunk),
        values_(chunk.budget),
        errors_(chunk.budget),
        value_bytes_(chunk.budget),
        tombstones_(chunk.budget) {
    chunk.payload = json::Fields::top_level(chunk.budget, key_filter(options));
    if (!Router::is_needed(options, Role::value)) return;
    router_.emplace(options, Role::value, schemas, chunk.budget);
    set_typed_ = [this](const auto& schema, std::string_view payload) {
      return part_for(schema).set(row_, payload, parser_);
    };
  }

  void decode(std::size_t row, const Message& message) {
    const auto value = message.value();
    if (!value) {
      tombstones_.set(row);
    } else if (router_) {
      route(row, message, *value);
    } else if (format_ == Format::bytes) {
      values_.set(row, *value);
    } else if (format_ == Format::text) {
      keep(row, *value);
    } else {
      decode_plain(row, message, *value);
    }
  }

  /// After the row's value, whose own failure comes first.
  void fail_key(std::size_t row, const Message& message, const std::string& reason) {
    if (failed_row_ != row) errors_.set_own(row, "the key: " + reason);
    Findings& findings = chunk_->findings;
    if (findings.key_failures++ == 0) findings.first_key_failure = place_of(message, reason);
  }

  void finish(std::size_t rows) {
    chunk_->payload->shrink();
    Findings& findings = chunk_->findings;
    findings.payload = chunk_->payload->shape();
    findings.skipped_keys = chunk_->payload->skipped_keys();
    findings.tombstones = static_cast<std::int64_t>(tombstones_.count());
    finish_parts(rows);
    if (!values_.empty()) {
      chunk_->values =
          values_.finish(format_ == Format::bytes ? arrow::binary() : arrow::utf8(), rows);
    }
    if (!errors_.empty()) chunk_->errors = errors_.finish(arrow::utf8(), rows);
    if (!value_bytes_.empty()) chunk_->value_bytes = value_bytes_.finish(arrow::binary(), rows);
    chunk_->tombstones =
        make_array(arrow::boolean(), rows, Flags(chunk_->budget), {tombstones_.finish(rows)});
  }

 private:
  void decode_plain(std::size_t row, const Message& message, std::string_view value) {
    if (const auto parsed = parser_.parse_padded(value); parsed.error() != simdjson::SUCCESS) {
      fail_as_json(row, message, value, json::explain(parsed.error()));
    } else if (!parsed.value_unsafe().is_object()) {
      fail_as_json(row, message, value,
                   fmt("the JSON is {}, not an object", json::kind_of(parsed.value_unsafe())));
    } else if (const auto reason = declared_ != nullptr
                                       ? json::misfit(parsed.value_unsafe(), declared_->shape)
                                       : std::nullopt) {
      fail(row, message, value, *reason);
    } else if (!chunk_->payload->set(row, with_exact_decimals(parsed.value_unsafe(), value))) {
      throw_too_many_columns();
    } else {
      chunk_->has_plain_rows = true;
    }
  }

  json::Element with_exact_decimals(const json::Element& parsed, std::string_view value) {
    if (declared_ == nullptr || !declared_->has_decimals) [[likely]]
      return parsed;
    return parser_.parse(json::with_decimals_quoted(value, declared_->shape, quoted_));
  }

  void route(std::size_t row, const Message& message, std::string_view value) {
    using Kind = Router::Outcome::Kind;
    row_ = row;
    const Router::Outcome outcome = router_->route(message, value, set_typed_);
    if (outcome.kind == Kind::no_schema) decode_plain(row, message, value);
    if (outcome.kind == Kind::failed) fail(row, message, value, outcome.reason);
    if (!outcome.lacks_registry) return;
    Findings& findings = chunk_->findings;
    ++(outcome.kind == Kind::failed ? findings.framed_failures : findings.framed_by_given_schema);
  }

  Part& part_for(const std::shared_ptr<const PayloadSchema>& schema) {
    std::vector<Part>& parts = chunk_->parts;
    const auto found = std::ranges::find(parts, schema, &Part::schema);
    if (found != parts.end()) return *found;
    return parts.emplace_back(schema, parts.empty(), key_filter(*options_), chunk_->budget);
  }

  /// Only a payload that decodes brings its schema's columns, so garbage brings none.
  void finish_parts(std::size_t rows) {
    std::erase_if(chunk_->parts, [](const Part& part) { return part.rows().empty(); });
    std::ranges::sort(chunk_->parts, {}, [](const Part& part) { return part.rows().front(); });
    Findings& findings = chunk_->findings;
    for (Part& part : chunk_->parts) {
      findings.schemas.push_back(part.finish(rows));
      if (findings.skipped_keys.size() < part.skipped_keys().size()) {
        findings.skipped_keys = part.skipped_keys();
      }
    }
  }

  void keep(std::size_t row, std::string_view value) {
    const bool is_text = is_utf8(value);
    (is_text ? values_ : value_bytes_).set(row, value);
    if (!is_text) ++chunk_->findings.binary_values;
  }

  void fail_as_json(std::size_t row, const Message& message, std::string_view value,
                    std::string reason) {
    if (const auto frame = frame_of(message, Role::value, value); frame && frame->id.is_likely()) {
      ++chunk_->findings.framed_failures;
      reason =
          fmt("it has schema {} of {} registry, which the profile does not name", frame->id.text(),
              frame->id.kind == SchemaId::Kind::glue ? "a Glue" : "a Confluent");
    }
    fail(row, message, value, reason);
  }

  void fail(std::size_t row, const Message& message, std::string_view value,
            const std::string& reason) {
    keep(row, value);
    errors_.set_own(row, reason);
    failed_row_ = row;
    if (chunk_->findings.failures++ == 0)
      chunk_->findings.first_failure = place_of(message, reason);
  }

  const DecodeOptions* options_;
  Format format_;
  const DeclaredSchema* declared_;
  Chunk* chunk_;
  json::Parser parser_;
  Bytes quoted_ = Bytes::unlimited();
  std::optional<Router> router_;
  Router::Decode set_typed_;
  std::size_t row_ = 0;
  std::size_t failed_row_ = SIZE_MAX;
  SparseStrings values_;
  SparseStrings errors_;
  SparseStrings value_bytes_;
  Flags tombstones_;
};

}  // namespace

void include_schemas(std::vector<SchemaFindings>& schemas, std::span<const SchemaFindings> later) {
  for (const SchemaFindings& each : later) {
    const auto found = std::ranges::find(schemas, each.schema, &SchemaFindings::schema);
    if (found == schemas.end()) {
      schemas.push_back(each);
    } else {
      found->include(each);
    }
  }
}

void Findings::include(const Findings& later) {
  rows += later.rows;
  widen_row(payload, later.payload);
  include_schemas(schemas, later.schemas);
  if (skipped_keys.size() < later.skipped_keys.size()) skipped_keys = later.skipped_keys;
  if (failures == 0) first_failure = later.first_failure;
  failures += later.failures;
  tombstones += later.tombstones;
  binary_keys += later.binary_keys;
  binary_values += later.binary_values;
  binary_headers += later.binary_headers;
  typed_keys += later.typed_keys;
  if (key_failures == 0) first_key_failure = later.first_key_failure;
  key_failures += later.key_failures;
  framed_failures += later.framed_failures;
  framed_by_given_schema += later.framed_by_given_schema;
  framed_keys += later.framed_keys;
}

std::string Findings::absent_field(std::string_view name) const {
  return fmt("No message read has a top-level field {}, so it is taken as null.{}", in_quotes(name),
             did_you_mean(name, skipped_keys));
}

Chunk Chunk::decode(std::string_view topic, std::span<const Message> messages,
                    const DecodeOptions& options, const PageSchemas& schemas,
                    const Budget& budget) {
  constexpr std::size_t ahead = 4;
  Chunk chunk{.findings = {.rows = static_cast<std::int64_t>(messages.size())}, .budget = budget};
  EnvelopeBuilder envelope(options, budget);
  ValueDecoder values(options, schemas, chunk);
  std::optional<TypedKeys> keys;
  if (Router::is_needed(options, Role::key)) keys.emplace(messages, options, schemas, budget);
  for (std::size_t row = 0; row < messages.size(); ++row) {
    if (row + ahead < messages.size()) messages[row + ahead].prefetch();
    values.decode(row, messages[row]);
    const std::string* key_failure = keys ? keys->failure(row) : nullptr;
    if (key_failure != nullptr) values.fail_key(row, messages[row], *key_failure);
    if (const auto text = keys ? keys->text(row) : std::nullopt; text || key_failure != nullptr) {
      envelope.set_typed_key(row, messages[row], text);
      if (text) ++chunk.findings.typed_keys;
    } else {
      envelope.set_key(row, messages[row]);
    }
    envelope.set_headers(row, messages[row]);
  }
  values.finish(messages.size());
  chunk.envelope = envelope.finish(topic, messages);
  chunk.findings.binary_keys = chunk.envelope.binary_keys;
  chunk.findings.framed_keys = chunk.envelope.framed_keys;
  chunk.findings.binary_headers = chunk.envelope.binary_headers;
  return chunk;
}

}  // namespace streammill
