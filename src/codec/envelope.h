#pragma once

#include <arrow/type_fwd.h>

#include <span>
#include <string_view>
#include <vector>

#include "codec/builders.h"
#include "codec/format.h"
#include "message/message.h"

namespace streammill {

/// The metadata columns that every row has, and the raw forms of those that are not UTF-8.
struct Envelope {
  static arrow::FieldVector fields(Format key_format);
  static DataType header_bytes_type();

  static Envelope decode(std::string_view topic, std::span<const Message> messages,
                         Format key_format, const Budget& budget);

  /// One for each of fields().
  std::vector<ArrayData> columns;
  /// Null unless some row needs them.
  ArrayData key_bytes;
  ArrayData headers_bytes;
  std::int64_t binary_keys = 0;
  std::int64_t binary_headers = 0;
};

}  // namespace streammill
