#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/json/encoder.h"
#include "codec/kept_metadata.h"
#include "codec/typed/payload_encoder.h"
#include "message/batch.h"

namespace streammill {

struct EncodeOptions {
  /// The column that holds each message's key.
  std::optional<std::string> key;
  /// Restore keys, headers, timestamps, tombstones and undecoded values from the `_sm_*` columns.
  bool keep_metadata = false;
  /// A column of finished values, to be sent in place of an object of the other columns.
  std::optional<std::string> value;
  /// Those values were made of cells of text, in which a number cannot be told from a string.
  bool untyped_cells = false;
  /// Null for plain JSON, and for keys as their text.
  std::shared_ptr<const Encoding> values;
  std::shared_ptr<const Encoding> keys;
};

struct EncodedRow {
  MessageFields message;
  /// The row was read as a tombstone or an undecoded value, and this message is not that.
  bool is_stand_in = false;
  /// Its key or its value is copied with the schema id that it was read with.
  bool keeps_schema_id = false;
};

/// Turns the rows of a table into messages. Thread-safe, with a scratch for each thread.
class MessageEncoder {
 public:
  /// Throws invalid_argument if the columns do not suit the options.
  MessageEncoder(const arrow::Table& table, EncodeOptions options, Call& call);

  /// The views last until `scratch` is used again. Throws invalid_argument for an unusable row.
  EncodedRow encode(std::int64_t row, MessageScratch& scratch) const;

 private:
  struct Part {
    std::int64_t first_row = 0;
    KeptMetadata metadata;
    std::optional<CellBytes> keys;
    std::unique_ptr<JsonEncoder> objects;
    std::optional<CellBytes> values;
    std::optional<PayloadEncoder> typed_keys;
    std::optional<PayloadEncoder> typed_values;
    /// Gives nothing for a row whose key is not to be encoded.
    RowTexts key_texts;

    std::optional<std::string_view> payload(std::int64_t row, MessageScratch& scratch) const;
  };

  void add_schemas(Part& part, const arrow::RecordBatch& batch, const std::vector<int>& payload,
                   Call& call) const;
  /// Returns whether the key is a copy of the one that was read.
  bool encode_key(const Part& part, std::int64_t row, MessageScratch& scratch,
                  MessageFields& message) const;
  /// Returns whether the value is a copy of the one that was read.
  bool encode_value(const Part& part, std::int64_t row, MessageScratch& scratch,
                    EncodedRow& encoded) const;

  EncodeOptions options_;
  std::vector<Part> parts_;
};

/// The table's rows in an order that has each `_sm_partition` rising by `_sm_offset`, as a copy
/// needs, or nothing if they are in such an order already.
std::vector<std::int64_t> source_order(const arrow::Table& table);

}  // namespace streammill
