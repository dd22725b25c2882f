#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "codec/json/encoder.h"

namespace streammill {

/// What a field's metadata or extension type says that its storage stands for.
enum class Meaning : std::uint8_t { itself, json_text, uuid, boolean, map };

/// For an array of a type without children.
std::unique_ptr<JsonEncoder> make_scalar_encoder(const std::shared_ptr<arrow::Array>& array,
                                                 Meaning meaning);

}  // namespace streammill
