#include "read/follow.h"

#include <tuple>
#include <utility>

#include "base/text.h"
#include "read/chunks.h"
#include "read/table.h"

namespace streammill {
namespace {

using State = Continuity::State;

/// Gives copies, so that the messages can be decoded again after a failure.
class Held final : public Source {
 public:
  explicit Held(std::span<const MessageBatch> batches) : left_(batches) {}

  MessageBatch next() override {
    if (left_.empty()) return {};
    return std::exchange(left_, left_.subspan(1)).front();
  }
  void give_up() override {}

 private:
  std::span<const MessageBatch> left_;
};

std::optional<Bookmark> start_of(const Selection& selection,
                                 const std::optional<std::string>& position) {
  selection.validate();
  if (selection.since || selection.until || selection.where ||
      !selection.offset.by_partition.empty()) {
    throw Error(ErrorCode::invalid_argument,
                "following starts at 'latest', 'earliest' or a position, and gives every message. "
                "Leave out since, until, where and offsets by partition.");
  }
  if (position) return Bookmark::parse(*position);
  if (selection.offset.newest_first) return std::nullopt;
  return Bookmark{.topic = selection.topic};
}

}  // namespace

FollowStream::FollowStream(Broker& broker, ReadOptions options,
                           const std::optional<std::string>& position, Call& call)
    : options_(std::move(options)), budget_(options_.new_budget()) {
  options_.decode.validate();
  options_.decode.naming = broker.naming();
  const Selection& selection = options_.selection;
  follower_ = std::make_unique<Follower>(
      broker,
      ReaderOptions{
          .topic = selection.topic, .partitions = selection.chosen_partitions(), .budget = budget_},
      start_of(selection, position), call);
  given_ = follower_->bookmark();
  if (std::string said = follower_->warning(); !said.empty()) warnings_.push_back(std::move(said));
  note_gaps();
}

FollowStream::~FollowStream() {
  // After a fork, the threads that closing would wait for have stayed in the parent.
  if (process_ != getpid()) std::ignore = follower_.release();
}

void FollowStream::note_gaps() {
  for (Gap& gap : follower_->take_gaps()) {
    if (worst_ != State::lost) worst_ = gap.state;
    warnings_.push_back(std::move(gap.description));
  }
}

std::string_view FollowStream::gap() const {
  if (worst_ == State::intact) return "intact";
  return worst_ == State::lost ? "lost" : "unknown";
}

std::string FollowStream::take_warning() { return join(std::exchange(warnings_, {}), " "); }

std::shared_ptr<arrow::Table> FollowStream::next(Duration wait, Call& call) {
  if (process_ != getpid()) {
    throw Error(ErrorCode::invalid_argument,
                "this follower was begun before a fork. Begin another in this process.");
  }
  for (const Duration end = call.elapsed() + wait; held_.empty() && !follower_->ended();) {
    for (Delivery& delivery : follower_->poll(call)) {
      if (!delivery.batch.messages.empty()) held_.push_back(std::move(delivery.batch));
    }
    note_gaps();
    if (call.elapsed() >= end || !warnings_.empty()) break;
  }
  Held source(held_);
  Chunks decoding(source, options_.selection.topic, options_.decode, budget_);
  TableBuilder rows;
  rows.drain(decoding, call);
  auto [table, warnings] = rows.finish(options_.decode, call);
  warnings_.insert(warnings_.end(), warnings.begin(), warnings.end());
  return table;
}

void FollowStream::accept() {
  held_.clear();
  given_ = follower_->bookmark();
}

}  // namespace streammill
