#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "broker/reader.h"
#include "read/cursor.h"
#include "read/progress.h"
#include "read/selection.h"

namespace streammill {

/// A Reader narrowed to a selection's times, whose messages count as progress.
class Scan {
 public:
  /// All four must outlive the scan.
  Scan(Reader& reader, const Selection& selection, ProgressMeter& meter, Call& call)
      : reader_(&reader), selection_(&selection), meter_(&meter), call_(&call) {}
  Scan(const Scan&) = delete;
  Scan& operator=(const Scan&) = delete;
  Scan(Scan&&) = delete;
  Scan& operator=(Scan&&) = delete;
  ~Scan();

  /// For each partition that may hold selected messages, the range from the first to the End.
  /// Positions in `resume` stand in for the selection's offsets.
  std::vector<Range> selected_ranges(const Positions& resume = {});

  /// Keeps track of how far each partition has been used, from the next assign on.
  void track(Cursor& cursor) { cursor_ = &cursor; }

  std::vector<std::optional<Position>> locate(const std::vector<TimeQuery>& queries) {
    return reader_->locate(queries, *call_);
  }

  std::vector<TailStart> tails(const std::vector<TailQuery>& queries) {
    return reader_->tails(queries, *call_);
  }
  [[nodiscard]] const Reader& reader() const { return *reader_; }

  /// The range follows all that its partition has given so far.
  void assign(const Range& range);
  /// The range comes before all that its partition has given so far.
  void assign_earlier(const Range& range);
  /// The partition has wanted messages, but may never be assigned.
  void hold_back(PartitionId partition) {
    if (cursor_ != nullptr) cursor_->hold_back(partition);
  }
  void drop(PartitionId partition);
  [[nodiscard]] bool busy() const { return !assigned_.empty(); }
  std::vector<Delivery> poll();

  /// Says so if a partition was not searched to its end for messages before `until`.
  [[nodiscard]] std::string warning() const;

  [[nodiscard]] const Selection& selection() const { return *selection_; }

 private:
  struct Assigned {
    std::int64_t still_expected = 0;
    bool to_end = false;
    Position next;
    std::int64_t late_in_a_row = 0;
  };

  void number(Delivery& delivery);
  void keep_selected(Delivery& delivery, Assigned& assigned);
  void end_at_first_late(Delivery& delivery, const Assigned& assigned);
  [[nodiscard]] std::int64_t until_lookahead() const;

  Reader* reader_;
  const Selection* selection_;
  ProgressMeter* meter_;
  Call* call_;
  Cursor* cursor_ = nullptr;
  std::map<PartitionId, Assigned> assigned_;
  /// Where offsets are text: the number for the next message, and where the earliest range began.
  struct Numbering {
    std::int64_t next = 0;
    std::int64_t first = 0;
  };
  std::map<PartitionId, Numbering> numbering_;
  std::int64_t cut_short_ = 0;
  std::string held_up_;
};

}  // namespace streammill
