#include "codec/avro/avro_codec.h"

#include <arrow/type.h>

#include "avro/schema.h"
#include "codec/avro/arrow_types.h"
#include "codec/avro/decoder.h"
#include "codec/avro/encoder.h"
#include "message/message.h"

namespace streammill {
namespace {

class AvroCodec final : public RecordCodec {
 public:
  AvroCodec(std::string_view text, const AvroOptions& options) : schema_(text, options.references) {
    const avro::Type& root = schema_.root();
    record::Expansion expansion("Avro");
    const auto add = [&](const std::string& name, const avro::Type& type) {
      layout_.types.push_back(&type);
      layout_.fields.push_back(to_field(name, type, expansion));
    };
    if (root.kind == avro::Kind::record) {
      expansion.begin_at(&root);
      for (const avro::Field& field : root.fields) add(field.name, *field.type);
    } else {
      add("value", root);
    }
    layout_.field_count = expansion.fields();
    layout_.bare_bytes =
        options.bare_bytes && root.kind == avro::Kind::bytes && root.logical == avro::Logical::none;
  }

  [[nodiscard]] const avro::Type& root_type() const { return schema_.root(); }

  [[nodiscard]] const arrow::FieldVector& fields() const override { return layout_.fields; }
  [[nodiscard]] bool is_record() const override {
    return schema_.root().kind == avro::Kind::record;
  }

  [[nodiscard]] ArrayData default_of(std::size_t field) const override {
    if (!is_record()) return nullptr;
    const auto& value = schema_.root().fields[field].default_value;
    if (!value) return nullptr;
    const avro::Layout alone{.types = {layout_.types[field]},
                             .fields = {layout_.fields[field]},
                             .field_count = layout_.field_count};
    const auto decoder = make_decoder(alone, {true}, Bytes::unlimited().budget());
    const std::string padded = *value + std::string(Message::padding, '\0');
    if (decoder->set(0, std::string_view(padded).substr(0, value->size()))) return nullptr;
    return decoder->finish(1).front();
  }

  [[nodiscard]] std::unique_ptr<RecordDecoder> decoder(const std::vector<bool>& wanted,
                                                       const Budget& budget) const override {
    return make_decoder(layout_, wanted, budget);
  }

  [[nodiscard]] std::unique_ptr<RecordEncoder> encoder(
      const arrow::RecordBatch& columns) const override {
    return make_encoder(schema_.root(), layout_.bare_bytes, columns);
  }

  [[nodiscard]] std::unique_ptr<RecordEncoder> encoder_of_json(
      const std::shared_ptr<arrow::Array>& texts) const override {
    return make_encoder(schema_.root(), layout_.bare_bytes, record::Cells::of_json(texts));
  }

 private:
  avro::Schema schema_;
  avro::Layout layout_;
};

}  // namespace

std::shared_ptr<const RecordCodec> avro_codec(std::string_view schema, const AvroOptions& options) {
  return std::make_shared<AvroCodec>(schema, options);
}

const avro::Type* avro_type_of(const RecordCodec& codec) {
  const auto* known = dynamic_cast<const AvroCodec*>(&codec);
  return known != nullptr ? &known->root_type() : nullptr;
}

}  // namespace streammill
