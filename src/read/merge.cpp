#include "read/merge.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <utility>

namespace streammill {
namespace {

template <class T>
void keep_between(std::vector<T>& items, std::size_t begin, std::size_t end) {
  const auto kept = std::span(items).subspan(begin, end - begin);
  if (kept.size() < items.size()) items = {kept.begin(), kept.end()};
}

}  // namespace

void Merge::add(MessageBatch batch, std::vector<Rank> ranks) {
  if (batch.messages.empty()) return;
  auto run = std::make_unique<Run>(Run{.batch = std::move(batch), .ranks = std::move(ranks)});
  run->partition = run->batch.messages.front().partition;
  run->bytes = run->batch.bytes();
  bytes_since_prune_ += run->bytes;
  insert(std::move(run));
}

void Merge::add_newest_first(MessageBatch batch) {
  std::ranges::reverse(batch.messages);
  if (!std::ranges::is_sorted(batch.messages, {}, Rank::newest_first)) {
    std::ranges::stable_sort(batch.messages, {}, Rank::newest_first);
  }
  std::vector<Rank> ranks(batch.messages.size());
  std::ranges::transform(batch.messages, ranks.begin(), Rank::newest_first);
  add(std::move(batch), std::move(ranks));
}

void Merge::insert(std::unique_ptr<Run> run) {
  size_ += std::ssize(run->ranks);
  bytes_[run->partition] += run->bytes;
  heap_.push_back({.rank = run->ranks.front(), .run = std::move(run)});
  std::ranges::push_heap(heap_, std::greater{}, &Head::rank);
}

std::size_t Merge::bytes_of(PartitionId partition) const {
  const auto found = bytes_.find(partition);
  return found == bytes_.end() ? 0 : found->second;
}

std::optional<Rank> Merge::nth(std::int64_t n) const {
  if (n < 1 || n > size_) return std::nullopt;
  std::vector<Rank> ranks;
  ranks.reserve(static_cast<std::size_t>(size_));
  for (const Head& head : heap_) {
    const auto left = std::span(head.run->ranks).subspan(head.run->at);
    ranks.insert(ranks.end(), left.begin(), left.end());
  }
  const auto place = ranks.begin() + (n - 1);
  std::ranges::nth_element(ranks, place);
  return *place;
}

std::vector<std::unique_ptr<Merge::Run>> Merge::take_runs() {
  std::vector<std::unique_ptr<Run>> runs;
  for (Head& head : std::exchange(heap_, {})) runs.push_back(std::move(head.run));
  size_ = 0;
  bytes_.clear();
  return runs;
}

std::optional<Rank> Merge::prune_to(std::int64_t n) {
  if (bytes_since_prune_ * 4 < bytes_after_prune_) return std::nullopt;
  const std::optional<Rank> cutoff = nth(n);
  if (!cutoff) return std::nullopt;

  std::vector<std::unique_ptr<Run>> runs = take_runs();
  std::set<const Bytes*> blocks;
  std::size_t held = 0;
  std::size_t needed = 0;
  for (const auto& run : runs) {
    const auto past = std::ranges::upper_bound(run->ranks, *cutoff);
    const auto end = std::max(static_cast<std::size_t>(past - run->ranks.begin()), run->at);
    keep_between(run->ranks, run->at, end);
    keep_between(run->batch.messages, std::exchange(run->at, 0), end);
    run->bytes = run->batch.bytes();
    needed += run->bytes;
    if (run->ranks.empty()) continue;
    for (const auto& block : run->batch.blocks) {
      if (blocks.insert(block.get()).second) held += block->capacity();
    }
  }
  // A few survivors must not keep many blocks alive.
  const bool scattered = held > (2 * needed) + Page::target_bytes;
  BatchBuilder builder(budget_);
  for (auto& run : runs) {
    if (run->ranks.empty()) continue;
    if (scattered) run->batch = builder.copy(run->batch);
    insert(std::move(run));
  }
  bytes_since_prune_ = 0;
  bytes_after_prune_ = needed;
  return cutoff;
}

std::int64_t Merge::fill(Page& page, std::int64_t most, const std::optional<Rank>& bound) {
  ++fills_;
  std::int64_t moved = 0;
  const auto has_room = [&] { return moved < most && !page.full(); };
  while (has_room() && !heap_.empty() && (!bound || heap_.front().rank <= *bound)) {
    Run& run = *heap_.front().run;
    if (std::exchange(run.last_fill, fills_) != fills_) page.batch.share_blocks_of(run.batch);
    page.add(run.batch.messages[run.at++]);
    ++moved;
    if (run.at < run.ranks.size()) {
      heap_.front().rank = run.ranks[run.at];
      sink_top();
    } else {
      bytes_[run.partition] -= run.bytes;
      std::ranges::pop_heap(heap_, std::greater{}, &Head::rank);
      heap_.pop_back();
    }
  }
  size_ -= moved;
  return moved;
}

/// Half the work of the standard library's pop and push.
void Merge::sink_top() {
  Head top = std::move(heap_.front());
  std::size_t at = 0;
  for (std::size_t child = 1; child < heap_.size(); child = (2 * at) + 1) {
    if (child + 1 < heap_.size()) {
      child += static_cast<std::size_t>(heap_[child + 1].rank < heap_[child].rank);
    }
    if (top.rank < heap_[child].rank) break;
    std::swap(heap_[at], heap_[child]);
    at = child;
  }
  heap_[at] = std::move(top);
}

}  // namespace streammill
