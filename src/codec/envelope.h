#pragma once

#include <arrow/type_fwd.h>

#include <span>
#include <string_view>
#include <vector>

#include "codec/builders.h"
#include "codec/decode_options.h"
#include "message/message.h"

namespace streammill {

/// The metadata columns that every row has, and the raw forms of those that are not UTF-8.
struct Envelope {
  static arrow::FieldVector fields(const DecodeOptions& options);
  static DataType header_bytes_type();

  /// One for each of fields(). Null for those that a query does not use.
  std::vector<ArrayData> columns;
  /// Null unless some row needs them.
  ArrayData key_bytes;
  ArrayData headers_bytes;
  std::int64_t binary_keys = 0;
  std::int64_t binary_headers = 0;
  /// Taken as plain, though they begin as a registry's do.
  std::int64_t framed_keys = 0;
};

class EnvelopeBuilder {
 public:
  /// `options` must outlive the builder.
  EnvelopeBuilder(const DecodeOptions& options, const Budget& budget);

  void set_key(std::size_t row, const Message& message);
  /// For a key that has a schema. Its bytes are kept too, so that a copy can be exact. `text` is
  /// nothing if it would not decode.
  void set_typed_key(std::size_t row, const Message& message, std::optional<std::string_view> text);
  void set_headers(std::size_t row, const Message& message);

  /// `messages` are those that were set.
  Envelope finish(std::string_view topic, std::span<const Message> messages);

 private:
  class Headers {
   public:
    explicit Headers(const Budget& budget)
        : nulls_(budget), ends_(budget), names_(budget), values_(budget), budget_(budget) {}

    /// Returns whether every header was UTF-8. Other values are null unless `raw`.
    bool set(std::size_t row, const Message& message, bool raw);
    ArrayData finish(const DataType& type, std::size_t rows);

   private:
    void pad_to(std::size_t rows);

    Flags nulls_;
    Offsets ends_;
    Strings names_;
    SparseStrings values_;
    Budget budget_;
  };

  const DecodeOptions* options_;
  Budget budget_;
  bool wants_keys_;
  bool wants_headers_;
  Envelope envelope_;
  SparseStrings keys_;
  SparseStrings raw_keys_;
  Headers headers_;
  Headers raw_headers_;
};

}  // namespace streammill
