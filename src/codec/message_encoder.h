#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/json/encoder.h"
#include "codec/kept_metadata.h"
#include "message/batch.h"

namespace streammill {

struct EncodeOptions {
  /// The column that holds each message's key.
  std::optional<std::string> key;
  /// Restore keys, headers, timestamps, tombstones and undecoded values from the `_sm_*` columns.
  bool keep_metadata = false;
  /// A column of finished values, to be sent in place of an object of the other columns.
  std::optional<std::string> value;
};

struct EncodedRow {
  MessageFields message;
  /// The row was read as a tombstone or an undecoded value, and this message is not that.
  bool is_stand_in = false;
};

/// Turns the rows of a table into messages. Thread-safe, with a scratch for each thread.
class MessageEncoder {
 public:
  /// Throws invalid_argument if the columns do not suit the options.
  MessageEncoder(const arrow::Table& table, EncodeOptions options);

  /// The views last until `scratch` is used again. Throws invalid_argument for an unusable row.
  EncodedRow encode(std::int64_t row, MessageScratch& scratch) const;

 private:
  struct Part {
    std::int64_t first_row = 0;
    KeptMetadata metadata;
    std::optional<CellBytes> keys;
    std::unique_ptr<JsonEncoder> objects;
    std::optional<CellBytes> values;

    std::optional<std::string_view> payload(std::int64_t row, MessageScratch& scratch) const;
  };

  EncodeOptions options_;
  std::vector<Part> parts_;
};

/// The table's rows in an order that has each `_sm_partition` rising by `_sm_offset`, as a copy
/// needs, or nothing if they are in such an order already.
std::vector<std::int64_t> source_order(const arrow::Table& table);

}  // namespace streammill
