#include "watch/window.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"

namespace streammill::watch {
namespace {

/// Each segment costs a query a little, and dropping one shortens the window by its share.
constexpr int segments_wanted = 48;
constexpr Duration longest_segment = longest_window / segments_wanted;
/// Under a very large budget, segments grow with the window from this size, as the tail is copied
/// for each query.
constexpr std::size_t usual_segment_bytes = 8 * mebibyte;
/// Well within what Arrow's 32-bit offsets reach.
constexpr std::size_t most_segment_bytes = 256 * mebibyte;
/// A piece of a few rows takes far more than its rows do.
constexpr std::size_t most_pieces = 64;

}  // namespace

WindowBudget WindowBudget::share() const {
  return {.rows = std::max<std::int64_t>(rows / segments_wanted, 1),
          .bytes = bytes / segments_wanted};
}

void Tally::include(const Tally& other) {
  first = std::min(first, other.first);
  last = std::max(last, other.last);
  messages += other.messages;
  rows += other.rows;
  sampled = sampled || other.sampled;
  failures += other.failures;
  for (const auto& [column, count] : other.misfits) count_misfits(misfits, column, count);
}

double Window::fullness(WindowBudget budget) const {
  const WindowBudget share = budget.share();
  const std::size_t bytes =
      std::min(share.bytes,
               std::clamp(2 * bytes_ / segments_wanted, usual_segment_bytes, most_segment_bytes));
  return std::max(static_cast<double>(tail_.tally.rows) / static_cast<double>(share.rows),
                  static_cast<double>(tail_.bytes + piece_bytes_) / static_cast<double>(bytes));
}

void Window::append(const arrow::RecordBatchVector& batches, const Tally& tally,
                    WindowBudget budget) {
  if (tail_.tally.messages > 0 && tally.last - tail_.tally.first > longest_segment) seal();
  for (const auto& batch : batches) {
    if (!pieces_.empty() && pieces_.front()->schema() != batch->schema()) close_pieces();
    const auto bytes = static_cast<std::size_t>(unwrap(arrow::util::ReferencedBufferSize(*batch)));
    pieces_.push_back(batch);
    published_.reset();
    piece_bytes_ += bytes;
    bytes_ += bytes;
  }
  tail_.tally.include(tally);
  rows_ += tally.rows;
  if (fullness(budget) >= 1) seal();
  if (pieces_.size() >= most_pieces) join_pieces();
}

void Window::join_pieces() {
  if (pieces_.size() > 1) pieces_ = {unwrap(arrow::ConcatenateRecordBatches(pieces_))};
}

const sql::SegmentPointer& Window::published() {
  if (!published_) {
    join_pieces();
    published_ = store_.add(*pieces_.front());
  }
  return published_;
}

void Window::close_pieces() {
  if (pieces_.empty()) return;
  const std::size_t bytes = tail_.segments.emplace_back(published())->bytes();
  tail_.bytes += bytes;
  bytes_ = bytes_ + bytes - std::exchange(piece_bytes_, 0);
  pieces_.clear();
  published_.reset();
}

void Window::seal() {
  close_pieces();
  sealed_.push_back(std::exchange(tail_, {}));
}

void Window::evict(WindowBudget budget, TimePoint now) {
  while (!sealed_.empty() || tail_.tally.messages > 0) {
    const TimePoint oldest = (sealed_.empty() ? tail_ : sealed_.front()).tally.first;
    if (rows_ <= budget.rows && bytes_ <= budget.bytes && now - oldest <= longest_window) return;
    if (sealed_.empty()) {
      // Not by seal(), which needs shared memory: that may be just what has run out.
      sealed_.push_back(std::exchange(tail_, {}));
      sealed_.back().bytes += std::exchange(piece_bytes_, 0);
      pieces_.clear();
      published_.reset();
    }
    rows_ -= sealed_.front().tally.rows;
    bytes_ -= sealed_.front().bytes;
    dropped_until_ = sealed_.front().tally.last;
    sealed_.pop_front();
  }
}

std::vector<sql::SegmentPointer> Window::segments(WindowBudget budget) {
  // So large a tail is better kept than copied again.
  if (fullness(budget) >= 0.75) seal();
  std::vector<sql::SegmentPointer> all;
  for (const Part& part : sealed_)
    all.insert(all.end(), part.segments.begin(), part.segments.end());
  all.insert(all.end(), tail_.segments.begin(), tail_.segments.end());
  if (!pieces_.empty()) all.push_back(published());
  return all;
}

void Window::describe(Status& status) const {
  Tally all = tail_.tally;
  for (const Part& part : sealed_) all.include(part.tally);
  status.rows = rows_;
  status.bytes = bytes_;
  status.sampled = all.sampled;
  if (all.sampled) {
    status.sample_rate = static_cast<double>(all.rows) / static_cast<double>(all.messages);
  }
  status.parse_failures = all.failures;
  status.misfits = std::move(all.misfits);
}

}  // namespace streammill::watch
