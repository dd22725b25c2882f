#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codec/chunk.h"
#include "lake/schema.h"
#include "read/read.h"

/// Columns that are chosen before the messages are read, in Iceberg's types.
namespace streammill {

struct SampledColumns {
  lake::Schema schema;
  std::vector<std::string> warnings;
};

/// The columns that landing would give the selection's `limit` oldest and newest messages, or all
/// of them. It has every occasional column and `_sm_rescued`, and none of the types that Spark
/// lacks: a uuid or a time of day is text, and bytes have no fixed length.
SampledColumns sample_columns(Broker& broker, ReadOptions options, Call& call);

/// Brings chunks to some columns. If those have `_sm_rescued`, it takes whatever has no other
/// place. Otherwise they are all that is wanted, and a value that does not fit one is an error.
class FixedColumns {
 public:
  FixedColumns(const lake::Schema& schema, DecodeOptions options);

  /// What the chunks must be decoded with.
  [[nodiscard]] const DecodeOptions& decode_options() const { return options_; }

  /// Throws invalid_argument rather than lose a value or hide a failure.
  std::shared_ptr<arrow::RecordBatch> fit(Chunk chunk, std::span<const Message> messages);
  /// Whether fit() needs the chunk's messages, for the digits of decimals.
  [[nodiscard]] bool needs_messages() const;

  /// Some of the rows so far.
  struct Tally {
    std::int64_t rows = 0;
    /// The first one's place and reason.
    std::string example;
  };
  [[nodiscard]] const Tally& undecoded() const { return undecoded_; }
  [[nodiscard]] const Tally& rescued() const { return rescued_; }

 private:
  [[nodiscard]] bool has(std::string_view column) const;
  void count_undecoded(const Findings& findings);

  std::shared_ptr<arrow::Schema> columns_;
  DecodeOptions options_;
  Tally undecoded_;
  Tally rescued_;
};

}  // namespace streammill
