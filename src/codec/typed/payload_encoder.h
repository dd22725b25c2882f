#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/call.h"
#include "codec/json/encoder.h"
#include "codec/record_codec.h"
#include "codec/typed/compiled_schema.h"

namespace streammill {

/// How a write's values, or its keys, become bytes.
struct Encoding {
  std::shared_ptr<const PayloadSchema> schema;
  /// A registry's framing, or nothing.
  std::string prefix;
};

/// The text of each row of a batch, if it has one. The result may point into the scratch.
using RowTexts = std::function<std::optional<std::string_view>(std::int64_t row, Bytes& scratch)>;

enum class TextKind : std::uint8_t {
  /// JSON objects.
  objects,
  /// The same, made of cells in which a number could not be told from a string.
  untyped_objects,
  /// As `_sm_key` shows them: plain text, or a record's JSON.
  keys,
};

/// Encodes the rows of one batch under a schema. Thread-safe. `encoding` must outlive it.
class PayloadEncoder {
 public:
  /// Throws invalid_argument for columns that do not suit the schema.
  PayloadEncoder(const Encoding& encoding, const arrow::RecordBatch& columns);
  PayloadEncoder(const Encoding& encoding, const RowTexts& texts, std::int64_t rows, TextKind kind,
                 Call& call);

  /// Overwrites `out`. Throws invalid_argument if the row does not fit the schema.
  std::string_view encode(std::int64_t row, Bytes& out) const;

 private:
  void append_json(std::int64_t row, Bytes& out) const;

  const Encoding* encoding_;
  /// Avro and Protobuf have the first, and JSON Schema the second.
  std::unique_ptr<RecordEncoder> records_;
  std::unique_ptr<JsonEncoder> json_;
};

}  // namespace streammill
