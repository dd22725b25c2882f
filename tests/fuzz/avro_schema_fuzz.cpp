// Instruments: base/wire codec/builders codec/record/*
// Instruments: avro/binary avro/defaults avro/schema codec/avro/a* codec/avro/*coder
#include "codec/avro/avro_codec.h"
#include "codec_properties.h"

namespace streammill {

/// A schema, and after a NUL a payload.
void fuzz(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\0'));
  const auto codec = avro_codec(text);
  for (std::size_t field = 0; field < codec->fields().size(); ++field) {
    const ArrayData value = codec->default_of(field);
    require(!value || (value->length == 1 && arrow::MakeArray(value)->ValidateFull().ok()));
  }
  decode_twice(*codec, input.substr(std::min(text.size() + 1, input.size())));
}

}  // namespace streammill
