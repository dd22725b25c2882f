#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/memory.h"

namespace streammill {

/// Spells the values of one Arrow array, of any type. Types are looked at once, when it is made.
/// Keeps the array alive. Thread-safe.
class JsonEncoder {
 public:
  JsonEncoder(const JsonEncoder&) = delete;
  JsonEncoder& operator=(const JsonEncoder&) = delete;
  JsonEncoder(JsonEncoder&&) = delete;
  JsonEncoder& operator=(JsonEncoder&&) = delete;
  virtual ~JsonEncoder() = default;

  /// `field` says whether strings hold JSON text.
  static std::unique_ptr<JsonEncoder> of_column(const arrow::Field& field,
                                                const std::shared_ptr<arrow::Array>& column);
  /// Each row as an object of all the columns.
  static std::unique_ptr<JsonEncoder> of_rows(const arrow::RecordBatch& batch);

  /// Compact, valid JSON that cannot drive a terminal.
  void append_json(std::int64_t row, Bytes& out) const {
    if (is_marked_null(row)) {
      out.append("null");
    } else {
      write_json(row, out);
    }
  }

  /// As a cell or a key: a string or a time without quotes or escapes, NaN by name, and JSON for
  /// the rest. For a null, appends nothing and returns false.
  bool append_text(std::int64_t row, Bytes& out) const {
    return !is_marked_null(row) && write_text(row, out);
  }

  /// What a string or binary value holds, untouched. Nothing for a null or any other type.
  [[nodiscard]] std::optional<std::string_view> bytes(std::int64_t row) const {
    return is_marked_null(row) ? std::nullopt : stored_bytes(row);
  }

 protected:
  explicit JsonEncoder(std::shared_ptr<arrow::Array> array);

 private:
  virtual void write_json(std::int64_t row, Bytes& out) const = 0;
  virtual bool write_text(std::int64_t row, Bytes& out) const;
  [[nodiscard]] virtual std::optional<std::string_view> stored_bytes(std::int64_t row) const;

  [[nodiscard]] bool is_marked_null(std::int64_t row) const {
    const auto bit = static_cast<std::uint64_t>(row + offset_);
    return validity_ != nullptr && (validity_[bit / 8] & (1U << (bit % 8))) == 0;
  }

  std::shared_ptr<arrow::Array> array_;
  const std::uint8_t* validity_;
  std::int64_t offset_;
};

/// Whether the field's strings are JSON text, by json_text_marker or Arrow's own JSON type.
[[nodiscard]] bool holds_json_text(const arrow::Field& field);

/// A field with json_text_marker. `type` is one of the string types.
std::shared_ptr<arrow::Field> json_text_field(const std::string& name,
                                              const std::shared_ptr<arrow::DataType>& type);

}  // namespace streammill
