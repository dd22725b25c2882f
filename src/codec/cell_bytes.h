#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/memory.h"
#include "codec/json/encoder.h"

namespace streammill {

/// A column's cells as keys or header values: the bytes of a string or binary value, the text of
/// any other, and nothing for a null or NaN. Thread-safe.
class CellBytes {
 public:
  CellBytes(const arrow::Field& field, const std::shared_ptr<arrow::Array>& column)
      : cells_(JsonEncoder::of_column(field, column)), is_json_(holds_json_text(field)) {}

  /// The result may point into `spelled`, which is overwritten.
  std::optional<std::string_view> at(std::int64_t row, Bytes& spelled) const;

 private:
  std::unique_ptr<JsonEncoder> cells_;
  bool is_json_;
};

}  // namespace streammill
