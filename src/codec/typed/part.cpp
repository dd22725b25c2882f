#include "codec/typed/part.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <utility>

#include "base/text.h"
#include "codec/json/misfit.h"
#include "codec/json/parser.h"
#include "codec/json_schema/json_schema.h"

namespace streammill {

void SchemaFindings::include(const SchemaFindings& later) {
  extent.include(later.extent);
  widen_row(shape, later.shape);
  if (time_needs.size() < later.time_needs.size()) time_needs.resize(later.time_needs.size());
  for (std::size_t i = 0; i < later.time_needs.size(); ++i) time_needs[i] |= later.time_needs[i];
}

Part::Part(std::shared_ptr<const PayloadSchema> schema, bool in_place,
           const json::Fields::KeyFilter& wanted, const Budget& budget)
    : schema_(std::move(schema)), in_place_(in_place), rows_(budget) {
  if (schema_->json) {
    fields = json::Fields::top_level(budget, wanted);
    return;
  }
  std::vector<bool> flags;
  for (const auto& field : schema_->codec->fields()) {
    flags.push_back(!wanted || wanted(field->name()));
    if (!flags.back()) skipped_keys_.push_back(field->name());
  }
  decoder_ = schema_->codec->decoder(flags, budget);
}

std::optional<std::string> Part::set(std::size_t row, std::string_view payload,
                                     json::Parser& parser) {
  const std::size_t place = in_place_ ? row : rows().size();
  const auto reason = decoder_ ? decoder_->set(place, payload) : set_json(place, payload, parser);
  if (reason) [[unlikely]]
    return fmt("it does not fit {}: {}", schema_->label, *reason);
  rows_.push(static_cast<std::uint32_t>(row));
  return std::nullopt;
}

std::optional<std::string> Part::set_json(std::size_t place, std::string_view payload,
                                          json::Parser& parser) {
  const auto parsed = parser.parse_padded(payload);
  if (parsed.error() != simdjson::SUCCESS) return json::explain(parsed.error());
  const json::Element value = parsed.value_unsafe();
  if (auto breach = schema_->json->breach(value, payload.size())) return breach;
  if (!value.is_object()) return fmt("the JSON is {}, not an object", json::kind_of(value));
  if (!fields->set(place, value)) throw_too_many_columns();
  schema_->json->note_times(value, time_needs_);
  return std::nullopt;
}

SchemaFindings Part::finish(std::size_t chunk_rows) {
  length_ = in_place_ ? chunk_rows : rows().size();
  rows_.shrink();
  SchemaFindings found{.schema = schema_, .time_needs = std::move(time_needs_)};
  if (fields) {
    fields->shrink();
    found.shape = fields->shape();
    skipped_keys_ = fields->skipped_keys();
    return found;
  }
  columns = std::exchange(decoder_, nullptr)->finish(length_);
  for (const ArrayData& column : columns) {
    found.extent.children.push_back(column ? Extent::of(*column) : Extent());
  }
  return found;
}

}  // namespace streammill
