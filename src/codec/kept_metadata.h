#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "codec/cell_bytes.h"
#include "message/message.h"

namespace streammill {

/// Holds what one message's views point to, and is reused for the next.
struct MessageScratch {
  Bytes key = Bytes::unlimited();
  Bytes value = Bytes::unlimited();
  std::vector<Header> headers;
  std::deque<std::string> decoded;
};

/// The `_sm_*` columns of a batch, in the types that a read gives or that they take on a trip
/// through pandas, Polars or a text file. Any may be absent. Thread-safe.
class KeptMetadata {
 public:
  explicit KeptMetadata(const arrow::RecordBatch& batch);

  /// These throw invalid_argument for a cell that they cannot use.
  [[nodiscard]] bool is_tombstone(std::int64_t row) const;
  std::optional<std::string_view> value(std::int64_t row, MessageScratch& scratch) const;
  std::optional<std::string_view> key(std::int64_t row, MessageScratch& scratch) const;
  /// `_sm_key` alone. With `_sm_key_bytes` beside it, it is what a schema made of those.
  std::optional<std::string_view> key_text(std::int64_t row, Bytes& spelled) const;
  [[nodiscard]] bool has_key_bytes(std::int64_t row) const;
  std::int64_t timestamp_ms(std::int64_t row, MessageScratch& scratch) const;
  /// Fills scratch.headers.
  void headers(std::int64_t row, MessageScratch& scratch) const;

 private:
  struct Column {
    std::string_view name;
    std::shared_ptr<arrow::Array> array;
    std::optional<CellBytes> cells;
    /// Holds bytes as strings.
    bool is_base64 = false;
    /// For a map, or the list of pairs that Polars makes of one.
    std::optional<CellBytes> names;
    std::optional<CellBytes> values;

    std::optional<std::string_view> bytes(std::int64_t row, Bytes& spelled,
                                          MessageScratch& scratch) const;
    bool add_headers(std::int64_t row, MessageScratch& scratch) const;
  };

  static Column column_of(const arrow::RecordBatch& batch, std::string_view name);

  Column key_;
  Column key_bytes_;
  Column value_;
  Column value_bytes_;
  Column headers_;
  Column headers_bytes_;
  Column timestamp_;
  Column tombstone_;
};

}  // namespace streammill
