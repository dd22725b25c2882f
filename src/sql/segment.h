#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace streammill::sql {

struct SharedFile;

/// Rows that never change, in anonymous shared memory, where a sandbox reads them without a copy.
/// The memory goes back to the system with the segment.
class Segment {
 public:
  Segment(std::shared_ptr<SharedFile> file, std::size_t bytes, std::int64_t rows);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  Segment(Segment&&) = delete;
  Segment& operator=(Segment&&) = delete;
  ~Segment();

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  /// What it takes, in whole pages.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// A copy of the rows, as for merging small segments.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> read() const;

  /// Where it is.
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] std::int64_t offset() const { return offset_; }

 private:
  std::shared_ptr<SharedFile> file_;
  std::int64_t offset_;
  std::size_t bytes_;
  std::int64_t rows_;
};

using SegmentPointer = std::shared_ptr<const Segment>;

/// Makes the segments of one table, which share one descriptor and may outlive it. Thread-safe.
class SegmentStore {
 public:
  SegmentStore();

  [[nodiscard]] SegmentPointer add(const arrow::RecordBatch& rows) const;

 private:
  std::shared_ptr<SharedFile> file_;
};

}  // namespace streammill::sql
