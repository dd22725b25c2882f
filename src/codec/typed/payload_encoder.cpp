#include "codec/typed/payload_encoder.h"

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/json/parser.h"
#include "codec/json/scanner.h"
#include "codec/json_schema/json_schema.h"
#include "message/message.h"
#include "schema/arrow_types.h"

namespace streammill {
namespace {

/// Why the JSON in `out`, from `start` on, does not fit.
std::optional<std::string> breach_in(Bytes& out, std::size_t start, const JsonSchema& schema) {
  thread_local json::Parser parser;
  const std::size_t end = out.size();
  out.fill(Message::padding, 0);
  const auto parsed = parser.parse_padded(out.view().substr(start, end - start));
  out.truncate(end);
  if (parsed.error() != simdjson::SUCCESS) return json::explain(parsed.error());
  return schema.breach(parsed.value_unsafe(), end - start);
}

arrow::FieldVector fields_of(const PayloadSchema& schema) {
  return schema.codec ? schema.codec->fields()
                      : to_field("", schema.json->least_shape())->type()->fields();
}

/// Makes JSON for one schema out of text whose types are in doubt.
class Respeller {
 public:
  explicit Respeller(const PayloadSchema& schema) : schema_(&schema), fields_(fields_of(schema)) {}

  std::string_view respell(std::string_view text, TextKind kind) {
    const bool is_bare = schema_->codec && !schema_->codec->is_record();
    if (kind == TextKind::objects && !is_bare) return text;
    out_.truncate(0);
    if (kind == TextKind::keys) {
      append_key(text, is_bare);
      return out_.view();
    }
    const int members = append_object(text, kind == TextKind::untyped_objects);
    // A read gives the value of a schema that is no record as this one field.
    constexpr std::string_view lead = R"({"value":)";
    const std::string_view object = out_.view();
    if (!is_bare || members != 1 || !object.starts_with(lead)) return object;
    return object.substr(lead.size(), object.size() - lead.size() - 1);
  }

 private:
  void append_cell(std::string_view text, const arrow::Field& field) {
    const arrow::Type::type id = field.type()->id();
    if (holds_json_text(field) || arrow::is_nested(id) || arrow::is_numeric(id) ||
        id == arrow::Type::BOOL) {
      append_json_text(text, out_);
    } else {
      forms::append_json_string(text, out_);
    }
  }

  /// Returns how many members it has.
  int append_object(std::string_view object, bool untyped) {
    JsonScanner scanner(object);
    scanner.expect('{', "{");
    out_.push('{');
    int members = 0;
    for (; !scanner.take('}'); ++members) {
      if (scanner.take(',')) out_.push(',');
      const std::string name = scanner.read_string();
      scanner.expect(':', "a colon");
      forms::append_json_string(name, out_);
      out_.push(':');
      const auto field = untyped ? fields_.GetFieldByName(name) : nullptr;
      if (!field || field->type()->id() == arrow::Type::NA) {
        scanner.copy_value(out_);
      } else if (const auto cell = scanner.read_text()) {
        append_cell(*cell, *field);
      } else {
        out_.append("null");
      }
    }
    out_.push('}');
    return members;
  }

  void append_key(std::string_view text, bool is_bare) {
    if (!is_utf8(text)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the key {} is not text, so {} cannot encode it. Nothing was written.",
                      in_quotes(text), schema_->label));
    }
    if (is_bare) {
      append_cell(text, *fields_.field(0));
    } else if (fields_.num_fields() == 1 && !text.starts_with('{')) {
      out_.push('{');
      forms::append_json_string(fields_.field(0)->name(), out_);
      out_.push(':');
      append_cell(text, *fields_.field(0));
      out_.push('}');
    } else {
      append_json_text(text, out_);
      if (schema_->codec || text.starts_with('{') || !breach_in(out_, 0, *schema_->json)) return;
      out_.truncate(0);
      forms::append_json_string(text, out_);
    }
  }

  const PayloadSchema* schema_;
  arrow::Schema fields_;
  Bytes out_ = Bytes::unlimited();
};

/// A frame of several versions has such columns, for the fields of the others.
std::shared_ptr<arrow::RecordBatch> without_empty_strangers(const arrow::RecordBatch& columns,
                                                            const RecordCodec& codec) {
  const arrow::Schema known(codec.fields());
  std::vector<int> kept;
  for (int i = 0; i < columns.num_columns(); ++i) {
    if (!codec.is_record() || known.GetFieldByName(columns.column_name(i)) ||
        columns.column(i)->null_count() < columns.num_rows()) {
      kept.push_back(i);
    }
  }
  return unwrap(columns.SelectColumns(kept));
}

}  // namespace

PayloadEncoder::PayloadEncoder(const Encoding& encoding, const arrow::RecordBatch& columns)
    : encoding_(&encoding) {
  const PayloadSchema& schema = *encoding.schema;
  if (schema.json) {
    json_ = JsonEncoder::of_rows(columns);
    return;
  }
  try {
    records_ = schema.codec->encoder(*without_empty_strangers(columns, *schema.codec));
  } catch (const Error& error) {
    throw Error(error.code(), fmt("the rows do not suit {}: {} Nothing was written.", schema.label,
                                  error.what()));
  }
}

PayloadEncoder::PayloadEncoder(const Encoding& encoding, const RowTexts& texts, std::int64_t rows,
                               TextKind kind, Call& call)
    : encoding_(&encoding) {
  Respeller respeller(*encoding.schema);
  arrow::LargeStringBuilder spelled;
  Bytes scratch = Bytes::unlimited();
  for (std::int64_t row = 0; row < rows; ++row) {
    if (row % 256 == 0) call.check();
    const auto text = texts(row, scratch);
    check(spelled.Append(text ? respeller.respell(*text, kind) : "{}"));
  }
  const auto array = unwrap(spelled.Finish());
  if (const auto& codec = encoding.schema->codec) {
    records_ = codec->encoder_of_json(array);
  } else {
    json_ = JsonEncoder::of_column(*json_text_field("", array->type()), array);
  }
}

std::string_view PayloadEncoder::encode(std::int64_t row, Bytes& out) const {
  out.truncate(0);
  out.append(encoding_->prefix);
  if (records_) {
    records_->encode(row, out);
  } else {
    append_json(row, out);
  }
  // An empty payload must not look like none.
  return out.size() == 0 ? "" : out.view();
}

void PayloadEncoder::append_json(std::int64_t row, Bytes& out) const {
  const JsonSchema& schema = *encoding_->schema->json;
  const std::size_t start = out.size();
  json_->append_json(row, out);
  if (!breach_in(out, start, schema)) return;
  const std::string text(out.view().substr(start));
  out.truncate(start);
  schema.copy_without_nulls(text, out);
  if (const auto breach = breach_in(out, start, schema)) {
    throw Error(ErrorCode::invalid_argument,
                fmt("it does not fit {}: {}.", encoding_->schema->label, *breach));
  }
}

}  // namespace streammill
