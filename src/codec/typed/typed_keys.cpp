#include "codec/typed/typed_keys.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "codec/json/encoder.h"
#include "codec/json/parser.h"
#include "codec/json_schema/check.h"
#include "codec/json_schema/json_schema.h"
#include "codec/typed/part.h"

namespace streammill {
namespace {

/// Appends a string as it is, and anything else as its JSON.
std::optional<std::string> append_json_key(const PayloadSchema& schema, std::string_view payload,
                                           json::Parser& parser, Bytes& out) {
  const auto parsed = parser.parse_padded(payload);
  const auto reason = parsed.error() != simdjson::SUCCESS
                          ? json::explain(parsed.error())
                          : schema.json->breach(parsed.value_unsafe(), payload.size());
  if (reason) return fmt("it does not fit {}: {}", schema.label, *reason);
  out.append(json_schema::string_in(parsed.value_unsafe()).value_or(payload));
  return std::nullopt;
}

std::unique_ptr<JsonEncoder> speller_of(const Part& part) {
  const RecordCodec& codec = *part.schema()->codec;
  if (!codec.is_record()) {
    return JsonEncoder::of_column(*codec.fields().front(), arrow::MakeArray(part.columns.front()));
  }
  return JsonEncoder::of_rows(*arrow::RecordBatch::Make(
      arrow::schema(codec.fields()), static_cast<std::int64_t>(part.length()), part.columns));
}

}  // namespace

TypedKeys::TypedKeys(std::span<const Message> messages, const DecodeOptions& options,
                     const PageSchemas& schemas, const Budget& budget)
    : texts_(budget) {
  Router router(options, Role::key, schemas, budget);
  json::Parser parser;
  std::map<const PayloadSchema*, Part> parts;
  std::size_t row = 0;
  const Router::Decode decode = [&](const auto& schema, std::string_view payload) {
    if (schema->codec) {
      return parts.try_emplace(schema.get(), schema, false, nullptr, budget)
          .first->second.set(row, payload, parser);
    }
    auto reason = append_json_key(*schema, payload, parser, texts_.bytes);
    if (!reason) add_text(row);
    return reason;
  };
  for (; row < messages.size(); ++row) {
    const auto key = messages[row].key();
    if (!key) continue;
    Router::Outcome outcome = router.route(messages[row], *key, decode);
    if (outcome.kind == Router::Outcome::Kind::failed) failures_[row] = std::move(outcome.reason);
  }
  for (auto& [schema, part] : parts) {
    part.finish(messages.size());
    const auto speller = speller_of(part);
    for (std::size_t i = 0; i < part.rows().size(); ++i) {
      if (!speller->append_text(static_cast<std::int64_t>(i), texts_.bytes)) {
        texts_.bytes.append("null");
      }
      add_text(part.rows()[i]);
    }
  }
}

void TypedKeys::add_text(std::size_t row) {
  texts_.end_value();
  if (places_.size() <= row) places_.resize(row + 1);
  places_[row] = static_cast<std::uint32_t>(texts_.length());
}

std::optional<std::string_view> TypedKeys::text(std::size_t row) const {
  if (row >= places_.size() || places_[row] == 0) return std::nullopt;
  return texts_[places_[row] - 1];
}

const std::string* TypedKeys::failure(std::size_t row) const {
  const auto found = failures_.find(row);
  return found == failures_.end() ? nullptr : &found->second;
}

}  // namespace streammill
