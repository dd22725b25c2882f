#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "sql/segment.h"
#include "watch/columns.h"
#include "watch/status.h"

namespace streammill::watch {

struct WindowBudget {
  std::int64_t rows = 0;
  std::size_t bytes = 0;

  /// What one segment may hold, so that dropping it takes little of the window.
  [[nodiscard]] WindowBudget share() const;
};

/// What is known of a run of messages beside their rows, and leaves the window with them.
struct Tally {
  TimePoint first = TimePoint::max();
  TimePoint last = TimePoint::min();
  /// With those that sampling left out.
  std::int64_t messages = 0;
  std::int64_t rows = 0;
  bool sampled = false;
  std::int64_t failures = 0;
  Misfits misfits;

  void include(const Tally& other);
};

/// The newest rows that a budget and longest_window allow: sealed segments, and a tail that is
/// copied to a segment whenever a query finds it changed. Not thread-safe.
class Window {
 public:
  /// `batches` are the tally's rows, and may be none.
  void append(const arrow::RecordBatchVector& batches, const Tally& tally, WindowBudget budget);

  /// Drops whole segments, oldest first.
  void evict(WindowBudget budget, TimePoint now);
  /// When the last row that was dropped had come.
  [[nodiscard]] std::optional<TimePoint> dropped_until() const { return dropped_until_; }

  /// Every row, oldest first.
  std::vector<sql::SegmentPointer> segments(WindowBudget budget);

  /// Sets the status's size and counts.
  void describe(Status& status) const;

 private:
  struct Part {
    std::vector<sql::SegmentPointer> segments;
    Tally tally;
    std::size_t bytes = 0;
  };

  /// How much of a segment's size the tail has.
  [[nodiscard]] double fullness(WindowBudget budget) const;
  void join_pieces();
  const sql::SegmentPointer& published();
  void close_pieces();
  void seal();

  sql::SegmentStore store_;
  std::deque<Part> sealed_;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
  std::optional<TimePoint> dropped_until_;

  /// Its segments are those of earlier schemas, and its other rows are `pieces_`.
  Part tail_;
  /// All of one schema.
  arrow::RecordBatchVector pieces_;
  std::size_t piece_bytes_ = 0;
  /// The pieces, unless they have changed.
  sql::SegmentPointer published_;
};

}  // namespace streammill::watch
