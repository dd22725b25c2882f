#include "read/job.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "read/group.h"
#include "read/newest_first.h"
#include "read/oldest_first.h"
#include "read/whole_ranges.h"

namespace streammill {
namespace {

/// How many messages a backward search finds first, where it cannot know how many it will need.
constexpr std::int64_t first_step = 2000;
/// Starting again is cheap for a type that widens early. After this many, every message is asked.
constexpr int most_restarts = 2;

void validate(const ReadOptions& options) {
  options.selection.validate();
  options.decode.validate();
}

/// Tells the cursor of every message that passes.
class Tracked final : public Source {
 public:
  Tracked(std::unique_ptr<Source> source, Cursor& cursor)
      : source_(std::move(source)), cursor_(&cursor) {}

  MessageBatch next() override {
    MessageBatch batch = source_->next();
    cursor_->used(batch.messages);
    return batch;
  }
  void give_up() override { source_->give_up(); }

 private:
  std::unique_ptr<Source> source_;
  Cursor* cursor_;
};

Findings findings_of(Chunks chunks, Call& call) {
  Findings findings;
  while (const auto decoded = chunks.next(call)) findings.include(decoded->chunk.findings);
  return findings;
}

}  // namespace

Job::Job(Broker& its_broker, const ReadOptions& options, Call& its_call)
    : broker(&its_broker),
      call(&its_call),
      budget(options.new_budget()),
      meter(its_call, options.on_progress) {
  validate(options);
}

Topic::Topic(Job& job, const ReadOptions& options) : job_(&job), options_(options) {
  options_.decode.naming = job.broker->naming();
  if (options.selection.where) {
    filter_.emplace(*options.selection.where, options_.decode, job.budget, *job.call);
  }
  if (options.group) {
    committed_ = job.broker->groups().positions(name(), options.group->id, *job.call);
  }
}

std::unique_ptr<Pass> Topic::begin(std::vector<Range>& ranges) {
  const Selection& selection = options_.selection;
  ReaderOptions wanted{.topic = name(), .ends = ends_, .budget = job_->budget};
  for (const auto& [partition, end] : ends_) wanted.partitions.push_back(partition);
  if (ends_.empty()) wanted.partitions = selection.chosen_partitions();
  auto pass = std::make_unique<Pass>();
  pass->reader = job_->broker->open_reader(wanted, *job_->call);
  const bool is_first = ends_.empty();
  if (is_first) {
    for (const PartitionId id : pass->reader->partitions()) ends_[id] = pass->reader->end_of(id);
  }
  // Each reader judges the committed positions, since that tells it where to resume them.
  if (options_.group && (is_first || !committed_.empty())) {
    warnings_.clear();
    resume_ = group_start(*pass->reader, options_, committed_, warnings_, *job_->call);
  }
  Scan& scan = pass->scan.emplace(*pass->reader, selection, job_->meter, *job_->call);
  ranges = scan.selected_ranges(resume_);
  if (options_.group) scan.track(pass->cursor);
  return pass;
}

std::unique_ptr<Source> Topic::ordered(Scan& scan, const std::vector<Range>& ranges,
                                       Order order) const {
  const Selection& selection = options_.selection;
  const bool forwards = !selection.offset.newest_first || options_.group;
  const std::int64_t needed = filter_ ? unlimited : selection.limit.value_or(unlimited);
  if (!selection.limit && (order == Order::any || (order == Order::held && !forwards))) {
    return as_they_arrive(scan, ranges);
  }
  if (forwards) return oldest_first(scan, ranges, needed, job_->budget);
  const bool in_steps = needed == unlimited || order == Order::streamed;
  return newest_first(scan, ranges, needed, in_steps ? first_step : needed, job_->budget);
}

std::unique_ptr<Pass> Topic::open(Order order) {
  const Selection& selection = options_.selection;
  std::vector<Range> ranges;
  std::unique_ptr<Pass> pass = begin(ranges);
  std::unique_ptr<Source> source = ordered(*pass->scan, ranges, order);
  Cursor* cursor = options_.group ? &pass->cursor : nullptr;
  if (filter_) {
    filter_->restart();
    source = filtered(std::move(source), *filter_, name(), selection.limit.value_or(unlimited),
                      cursor, job_->budget, *job_->call);
  } else if (cursor != nullptr) {
    source = std::make_unique<Tracked>(std::move(source), *cursor);
  }
  if (order == Order::held && !selection.limit && selection.offset.newest_first &&
      !options_.group) {
    source = sorted_newest_first(std::move(source), job_->budget);
  }
  pass->source = std::move(source);
  return pass;
}

Findings Topic::survey(const DecodeOptions& options, Order order) {
  const std::unique_ptr<Pass> pass = open(order);
  Findings findings =
      findings_of(Chunks(*pass->source, name(), options, job_->budget), *job_->call);
  findings.include(searched());
  return findings;
}

void Topic::survey_for_filter() {
  std::vector<Range> ranges;
  const std::unique_ptr<Pass> pass = begin(ranges);
  const std::unique_ptr<Source> source = as_they_arrive(*pass->scan, ranges);
  filter_->restart();
  filter_->learn(
      findings_of(Chunks(*source, name(), filter_->decode_options(), job_->budget), *job_->call));
  filter_settled_ = true;
}

void Topic::with_settled_filter(const std::function<void()>& work) {
  for (int restarts = 0;; ++restarts) {
    try {
      work();
      return;
    } catch (const TypesWidened&) {
      if (restarts < most_restarts) continue;
    } catch (const sql::QueryError& error) {
      // It may name a nested field that only later messages have.
      if (!filter_ || filter_settled_ || !error.depends_on_types()) throw;
    }
    survey_for_filter();
  }
}

std::optional<GroupCommit> Topic::commit_for(const Pass& pass) const {
  if (!options_.group) return std::nullopt;
  return GroupCommit{.topic = name(),
                     .group = options_.group->id,
                     .before = committed_,
                     .after = pass.cursor.positions(*pass.reader),
                     .after_first = pass.cursor.after_first()};
}

std::string Topic::warning(const Pass& pass, std::vector<std::string> about_rows) const {
  std::vector<std::string> all = warnings_;
  all.insert(all.end(), {pass.scan->warning(), pass.source->warning()});
  if (filter_) std::ranges::move(filter_->warnings(), std::back_inserter(all));
  std::ranges::move(about_rows, std::back_inserter(all));
  std::erase(all, "");
  return join(all, " ");
}

bool cuts_short(const Error& error) {
  const ErrorCode code = error.code();
  return code == ErrorCode::unreachable || code == ErrorCode::timeout || code == ErrorCode::tls ||
         code == ErrorCode::authentication || code == ErrorCode::broker ||
         code == ErrorCode::offset_out_of_range;
}

}  // namespace streammill
