// Instruments: base/wire codec/builders codec/record/*
// Instruments: avro/binary avro/defaults avro/schema codec/avro/a* codec/avro/*coder
#include <array>

#include "base/text.h"
#include "codec/avro/avro_codec.h"
#include "codec_properties.h"

namespace streammill {
namespace {

constexpr auto types = std::to_array<std::string_view>({
    R"(["null", "boolean", "int", "long", "float", "double", "bytes", "string"])",
    R"({"type": "map", "values": {"type": "array", "items": ["null", "string"]}})",
    R"({"type": "array", "items": {"type": "array", "items": "null"}})",
    R"({"type": "array", "items": {"type": "record", "name": "Empty", "fields": []}})",
    R"([{"type": "enum", "name": "Size", "symbols": ["S", "M"]},
        {"type": "fixed", "name": "Pair", "size": 2},
        {"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"},
        {"type": "fixed", "name": "Span", "size": 12, "logicalType": "duration"},
        {"type": "fixed", "name": "Price", "size": 3, "logicalType": "decimal", "precision": 6}])",
    R"({"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 9})",
    R"([{"type": "bytes", "logicalType": "big-decimal"}, {"type": "int", "logicalType": "date"},
        {"type": "long", "logicalType": "timestamp-millis"}])",
    R"([{"type": "int", "logicalType": "time-millis"},
        {"type": "long", "logicalType": "local-timestamp-nanos"}])",
});

/// Each type is in a column, and in JSON text as well. Ends the run if it fails, which would
/// otherwise count as refusing each input.
std::vector<std::shared_ptr<const RecordCodec>> make_codecs() noexcept {
  std::vector<std::shared_ptr<const RecordCodec>> codecs;
  codecs.reserve(types.size());
  for (const std::string_view type : types) {
    codecs.push_back(avro_codec(fmt(R"({{"type": "record", "name": "Node", "fields": [
        {{"name": "value", "type": {}}},
        {{"name": "next", "type": ["null", "Node", {{"type": "map", "values": "Node"}}]}}]}})",
                                    type)));
  }
  return codecs;
}

}  // namespace

void fuzz(std::string_view input) {
  static const auto codecs = make_codecs();
  if (input.empty()) return;
  require_round_trip(*codecs[static_cast<std::uint8_t>(input[0]) % codecs.size()], input.substr(1));
}

}  // namespace streammill
