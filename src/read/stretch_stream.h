#pragma once

#include <memory>
#include <optional>

#include "read/chunks.h"
#include "read/fixed_columns.h"
#include "read/scan.h"
#include "read/stretch.h"

namespace streammill {

/// A stretch's messages as batches of fixed columns, in bounded memory. Of the selection, only
/// `since` and `until` count. The rows of one partition are the same each time. Not thread-safe.
class StretchStream {
 public:
  /// `broker` must outlive the stream. The timeout is for this, and then for each batch.
  StretchStream(Broker& broker, const ReadOptions& options, const Stretch& stretch,
                const lake::Schema& columns, Gaps gaps, Call::Options call);

  /// Null at the end. Throws if it cannot get there.
  std::shared_ptr<arrow::RecordBatch> next();

  [[nodiscard]] const FixedColumns& columns() const { return columns_; }
  [[nodiscard]] const Gaps& gaps() const { return gaps_; }

 private:
  Selection selection_;
  Bookmark end_;
  Budget budget_;
  Gaps gaps_;
  Call call_;
  ProgressMeter meter_;
  FixedColumns columns_;
  OpenStretch open_;
  std::optional<Scan> scan_;
  std::unique_ptr<Source> source_;
  std::optional<Chunks> chunks_;
};

}  // namespace streammill
