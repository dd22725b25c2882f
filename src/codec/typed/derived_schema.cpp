#include "codec/typed/derived_schema.h"

#include <arrow/array/array_base.h>
#include <arrow/table.h>

#include <algorithm>

#include "base/text.h"
#include "codec/avro/avro_codec.h"
#include "codec/json/column.h"
#include "codec/json/parser.h"
#include "codec/json_schema/json_schema.h"
#include "codec/protobuf/proto_file.h"
#include "schema/arrow_types.h"

namespace streammill {
namespace {

/// Keeps only a few values at a time.
Shape shape_of(const arrow::ChunkedArray& texts, const arrow::Field& field, Call& call) {
  constexpr std::int64_t step = 4096;
  Bytes text = Bytes::unlimited();
  json::Parser parser;
  Shape shape;
  for (const auto& chunk : texts.chunks()) {
    const auto cells = JsonEncoder::of_column(*json_text_field("", field.type()), chunk);
    for (std::int64_t first = 0; first < chunk->length(); first += step) {
      call.check();
      json::Column values(text.budget());
      for (std::int64_t row = first; row < std::min(first + step, chunk->length()); ++row) {
        text.truncate(0);
        cells->append_json(row, text);
        const std::size_t size = text.size();
        text.fill(Message::padding, 0);
        const auto parsed = parser.parse_padded(text.view().substr(0, size));
        if (parsed.error() != simdjson::SUCCESS) return {.kind = Kind::json};
        values.append(parsed.value_unsafe());
      }
      widen(shape, values.shape());
    }
  }
  return shape;
}

}  // namespace

std::shared_ptr<arrow::Schema> payload_types(const arrow::Table& table,
                                             const EncodeOptions& options, Call& call) {
  arrow::FieldVector fields;
  for (int i = 0; i < table.num_columns(); ++i) {
    const auto& field = table.field(i);
    if (options.value ? field->name() != *options.value : field->name().starts_with(meta::prefix)) {
      continue;
    }
    if (!options.value && !holds_json_text(*field)) {
      fields.push_back(field);
      continue;
    }
    Shape row{.kind = Kind::object, .children = {shape_of(*table.column(i), *field, call)}};
    settle(row, false);
    fields.push_back(to_field(field->name(), row.children.front()));
  }
  return arrow::schema(options.value ? fields.front()->type()->fields() : fields);
}

SchemaSource derived_schema(const arrow::Schema& columns, Format format, const std::string& topic) {
  arrow::FieldVector fields = columns.fields();
  std::erase_if(fields, [](const auto& field) { return field->name().starts_with(meta::prefix); });
  if (fields.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        "there are no columns to derive a schema from. Give a schema, or rows that have some.");
  }
  const arrow::Schema payload(fields);
  SchemaSource source{.format = format, .label = "the derived schema"};
  if (format == Format::avro) source.text = avro_schema_for(payload, topic);
  if (format == Format::protobuf) source.text = proto_text_for(payload, topic);
  if (format == Format::json) source.text = json_schema_for(payload, topic);
  return source;
}

}  // namespace streammill
