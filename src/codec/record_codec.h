#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "codec/builders.h"

namespace streammill {

/// Decodes payloads of one schema straight into columns. Not thread-safe.
class RecordDecoder {
 public:
  RecordDecoder() = default;
  RecordDecoder(const RecordDecoder&) = delete;
  RecordDecoder& operator=(const RecordDecoder&) = delete;
  RecordDecoder(RecordDecoder&&) = delete;
  RecordDecoder& operator=(RecordDecoder&&) = delete;
  virtual ~RecordDecoder() = default;

  /// Makes `payload` that row, and any rows that were passed over null. Rows ascend. A payload
  /// that will not decode leaves nothing, and the reason is returned. Message::padding bytes after
  /// it may be read.
  virtual std::optional<std::string> set(std::size_t row, std::string_view payload) = 0;

  /// One for each of the codec's fields, `rows` long. Null for a field that was not wanted.
  virtual std::vector<ArrayData> finish(std::size_t rows) = 0;
};

/// Encodes the rows of one batch. Thread-safe.
class RecordEncoder {
 public:
  RecordEncoder() = default;
  RecordEncoder(const RecordEncoder&) = delete;
  RecordEncoder& operator=(const RecordEncoder&) = delete;
  RecordEncoder(RecordEncoder&&) = delete;
  RecordEncoder& operator=(RecordEncoder&&) = delete;
  virtual ~RecordEncoder() = default;

  /// Appends the payload. Throws invalid_argument, naming the field, for a value that the schema
  /// cannot hold exactly.
  virtual void encode(std::int64_t row, Bytes& out) const = 0;
};

/// One schema's binary form, without any registry's framing. Thread-safe.
class RecordCodec {
 public:
  RecordCodec() = default;
  RecordCodec(const RecordCodec&) = delete;
  RecordCodec& operator=(const RecordCodec&) = delete;
  RecordCodec(RecordCodec&&) = delete;
  RecordCodec& operator=(RecordCodec&&) = delete;
  virtual ~RecordCodec() = default;

  /// A record's fields, nullable at every depth and under the schema's own names. A schema that
  /// is no record has the one field `value`.
  [[nodiscard]] virtual const arrow::FieldVector& fields() const = 0;
  [[nodiscard]] virtual bool is_record() const = 0;

  /// What a field is in messages from before it was added: one row, or null if it has no default.
  [[nodiscard]] virtual ArrayData default_of(std::size_t field) const = 0;

  /// `wanted` has a flag for each field. A payload is valid or not whichever are wanted. The
  /// decoder must not outlive the codec.
  [[nodiscard]] virtual std::unique_ptr<RecordDecoder> decoder(const std::vector<bool>& wanted,
                                                               const Budget& budget) const = 0;

  /// Matches columns to fields by name. Throws invalid_argument for a column that the schema
  /// lacks or cannot take, and for a missing one that it needs. It must not outlive the codec.
  [[nodiscard]] virtual std::unique_ptr<RecordEncoder> encoder(
      const arrow::RecordBatch& columns) const = 0;

  /// The same for a string array whose every row is the JSON of one whole payload.
  [[nodiscard]] virtual std::unique_ptr<RecordEncoder> encoder_of_json(
      const std::shared_ptr<arrow::Array>& texts) const = 0;
};

}  // namespace streammill
