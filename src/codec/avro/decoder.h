#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "avro/schema.h"
#include "codec/record_codec.h"

namespace streammill::avro {

/// What a payload holds, one after another, and the columns that those become.
struct Layout {
  std::vector<const Type*> types;
  arrow::FieldVector fields;
  /// At every depth.
  std::size_t field_count = 0;
  /// The payload is the one value, with no length before it.
  bool bare_bytes = false;
};

/// `layout` must outlive the decoder.
std::unique_ptr<RecordDecoder> make_decoder(const Layout& layout, const std::vector<bool>& wanted,
                                            const Budget& budget);

}  // namespace streammill::avro
