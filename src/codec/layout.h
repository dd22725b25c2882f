#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "codec/chunk.h"
#include "codec/decode_options.h"
#include "codec/typed/joined_columns.h"

namespace streammill {

/// The final columns for some findings, and the way from a chunk to them.
class Layout {
 public:
  /// Throws if the findings pass a limit on fields.
  Layout(Findings findings, const DecodeOptions& options);

  [[nodiscard]] const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  /// The chunk's findings must be among those given. Thread-safe.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> finish(Chunk chunk) const;

  /// Whether the rows that `earlier` has finished would be the same under this layout.
  [[nodiscard]] bool agrees_with(const Layout& earlier) const;

  /// Sentences that count the rows which are not plain, and name chosen columns that no message
  /// has. Empty if there are neither.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// For a query: says which of the fields that it names mix types, if any do.
  [[nodiscard]] const std::string& mixed_fields() const { return mixed_fields_; }

  /// For a query: whether a field that it names has only had nulls somewhere within it.
  [[nodiscard]] bool has_untyped_field() const { return has_untyped_field_; }

 private:
  using Column = OutputColumn;

  static std::vector<Column> inferred_columns(Shape& payload, bool for_sql);
  std::vector<Column> payload_columns(Findings& findings, const DecodeOptions& options);
  void add_payload(std::vector<Column> payload, const Findings& findings,
                   const DecodeOptions& options);
  void note_queried_fields(const arrow::FieldVector& payload, const QueryNames& query);
  void add_occasional(const Findings& findings, const DecodeOptions& options);

  std::vector<Column> columns_;
  std::shared_ptr<arrow::Schema> schema_;
  std::map<const PayloadSchema*, std::string> defaults_;
  std::vector<std::string> warnings_;
  std::string mixed_fields_;
  bool has_untyped_field_ = false;
};

}  // namespace streammill
