#include "read/whole_ranges.h"

#include <deque>
#include <utility>

#include "read/merge.h"

namespace streammill {
namespace {

class AsTheyArrive final : public Source {
 public:
  AsTheyArrive(Scan& scan, const std::vector<Range>& ranges) : scan_(&scan) {
    for (const Range& range : ranges) scan.assign(range);
  }

  MessageBatch next() override {
    while (full_.empty() && !given_up_ && scan_->busy()) {
      for (const Delivery& delivery : scan_->poll()) receive(delivery.batch);
    }
    if (full_.empty()) return std::exchange(page_, {}).batch;
    MessageBatch batch = std::move(full_.front());
    full_.pop_front();
    return batch;
  }

  void give_up() override { given_up_ = true; }

 private:
  void receive(const MessageBatch& batch) {
    bool shared = false;
    for (const Message& message : batch.messages) {
      if (!std::exchange(shared, true)) page_.batch.share_blocks_of(batch);
      page_.add(message);
      if (!page_.full()) continue;
      full_.push_back(std::exchange(page_, {}).batch);
      shared = false;
    }
  }

  Scan* scan_;
  Page page_;
  std::deque<MessageBatch> full_;
  bool given_up_ = false;
};

class SortedNewestFirst final : public Source {
 public:
  SortedNewestFirst(std::unique_ptr<Source> source, const Budget& budget)
      : source_(std::move(source)), merge_(budget) {}

  MessageBatch next() override {
    while (!drained_) {
      MessageBatch batch = source_->next();
      drained_ = batch.messages.empty();
      merge_.add_newest_first(std::move(batch));
    }
    Page page;
    merge_.fill(page, unlimited);
    return std::move(page.batch);
  }

  void give_up() override { source_->give_up(); }

 private:
  std::unique_ptr<Source> source_;
  Merge merge_;
  bool drained_ = false;
};

}  // namespace

std::unique_ptr<Source> as_they_arrive(Scan& scan, const std::vector<Range>& ranges) {
  return std::make_unique<AsTheyArrive>(scan, ranges);
}

std::unique_ptr<Source> sorted_newest_first(std::unique_ptr<Source> source, const Budget& budget) {
  return std::make_unique<SortedNewestFirst>(std::move(source), budget);
}

}  // namespace streammill
