#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json/fields.h"
#include "codec/record_codec.h"
#include "codec/typed/compiled_schema.h"
#include "schema/extent.h"
#include "schema/shape.h"

namespace streammill {

namespace json {
class Parser;
}

/// What the values of one schema need of their columns.
struct SchemaFindings {
  std::shared_ptr<const PayloadSchema> schema;
  /// Avro and Protobuf: a child for each field.
  Extent extent;
  /// JSON Schema: the values as they were inferred, and what their times need.
  Shape shape{.kind = Kind::object};
  std::vector<std::uint8_t> time_needs;

  /// Of the same schema.
  void include(const SchemaFindings& later);
  bool operator==(const SchemaFindings&) const = default;
};

/// The rows of a chunk that have one schema.
class Part {
 public:
  /// A part `in_place` keeps each value at its row, so that a chunk of one schema copies nothing.
  /// The others keep theirs side by side, so that many schemas cost no more memory than one.
  Part(std::shared_ptr<const PayloadSchema> schema, bool in_place,
       const json::Fields::KeyFilter& wanted, const Budget& budget);

  /// Rows ascend. Returns the reason if the payload will not decode, and then keeps nothing.
  std::optional<std::string> set(std::size_t row, std::string_view payload, json::Parser& parser);

  /// Once, after the last row.
  SchemaFindings finish(std::size_t chunk_rows);

  [[nodiscard]] const std::shared_ptr<const PayloadSchema>& schema() const { return schema_; }
  [[nodiscard]] std::span<const std::uint32_t> rows() const { return rows_.as<std::uint32_t>(); }
  [[nodiscard]] bool in_place() const { return in_place_; }
  /// Where its columns have the value of `rows()[index]`.
  [[nodiscard]] std::size_t place_of(std::size_t index) const {
    return in_place_ ? rows()[index] : index;
  }
  /// Of its columns.
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] const std::vector<std::string>& skipped_keys() const { return skipped_keys_; }

  /// Avro and Protobuf have these, one for each field, and JSON Schema has the fields.
  std::vector<ArrayData> columns;
  std::unique_ptr<json::Fields> fields;

 private:
  std::optional<std::string> set_json(std::size_t place, std::string_view payload,
                                      json::Parser& parser);

  std::shared_ptr<const PayloadSchema> schema_;
  bool in_place_;
  std::unique_ptr<RecordDecoder> decoder_;
  Bytes rows_;
  std::size_t length_ = 0;
  std::vector<std::uint8_t> time_needs_;
  std::vector<std::string> skipped_keys_;
};

}  // namespace streammill
