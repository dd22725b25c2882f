#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "codec/chunk.h"
#include "codec/decode_options.h"

namespace streammill {

/// The final columns for some findings, and the way from a chunk to them.
class Layout {
 public:
  /// Throws if the findings pass a limit on fields.
  Layout(Findings findings, const DecodeOptions& options);

  [[nodiscard]] const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  /// The chunk's findings must be among those given. Thread-safe.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> finish(Chunk chunk) const;

  /// Sentences that count the rows which are not plain, and name chosen columns that no message
  /// has. Empty if there are neither.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// Gives null where the chunk has nothing for the column.
  using Source = std::function<ArrayData(Chunk&)>;
  struct Column {
    std::shared_ptr<arrow::Field> field;
    Source source;
  };

  static std::vector<Column> inferred_columns(Shape& payload, bool for_sql);
  static std::vector<Column> declared_columns(const DeclaredSchema& declared);
  void add_payload(std::vector<Column> payload, const Findings& findings,
                   const DecodeOptions& options);
  void add_occasional(const Findings& findings, const DecodeOptions& options);

  std::vector<Column> columns_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::string> warnings_;
};

}  // namespace streammill
