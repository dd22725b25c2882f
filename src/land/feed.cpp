#include "land/feed.h"

#include <algorithm>

#include "base/text.h"

namespace streammill::land {
namespace {

constexpr std::string_view by_skipping = "on_gap=\"skip\" (--on-gap skip)";
constexpr std::string_view by_rebuilding = "rebuild=True (--rebuild)";

/// A broker that drops what its groups have passed moves them to the oldest message left.
bool is_held(const Gap& gap, const Positions& held, const Positions& resumed) {
  if (gap.state != Continuity::State::unknown) return false;
  const auto group = held.find(*gap.partition);
  const auto feed = resumed.find(*gap.partition);
  return group != held.end() && feed != resumed.end() && group->second <= feed->second;
}

}  // namespace

Feed::Feed(Broker& broker, const PipelineSpec& spec, const Start& start, Call& call)
    : spec_(&spec) {
  const ReaderOptions options{
      .topic = spec.topic,
      .partitions = spec.partitions,
      .budget = std::make_shared<MemoryBudget>(MemoryBudget::default_limit())};
  Bookmark from = start.checkpoint.bookmark;
  if (start.checkpoint.empty()) {
    from = spec.since ? locate(broker, options, call) : Bookmark{.topic = spec.topic};
  }
  follower_ = std::make_unique<Follower>(broker, options, from, call, start.finish);
  for (const Gap& gap : follower_->take_gaps()) judge(gap, start);
  if (skipped_.empty()) check_tombstones(start);
}

Bookmark Feed::locate(Broker& broker, const ReaderOptions& options, Call& call) {
  const std::unique_ptr<Reader> reader = broker.open_reader(options, call);
  std::vector<TimeQuery> queries;
  for (const PartitionId id : reader->partitions()) queries.push_back({id, *spec_->since});
  const std::vector<std::optional<Position>> found = reader->locate(queries, call);
  Bookmark bookmark{.topic = options.topic};
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const PartitionId id = queries[i].partition;
    bookmark.positions[id] = found[i].value_or(reader->end_of(id));
    if (found[i]) early_.insert(id);
  }
  return bookmark;
}

void Feed::judge(const Gap& gap, const Start& start) {
  if (is_held(gap, start.held, follower_->bookmark().positions)) return;
  if (spec_->skips_gaps) {
    skipped_.push_back(gap.description);
    return;
  }
  const std::string cause =
      gap.partition ? fmt("cannot resume {}[{}] at {}", spec_->topic, *gap.partition, gap.detail)
                    : fmt("{} was deleted and made again", in_quotes(spec_->topic));
  throw Error(ErrorCode::offset_out_of_range,
              fmt("{}, so {} {} miss messages. Accept that and go on with {}, or replace the table "
                  "by what the topic now holds with {}.",
                  cause, in_quotes(spec_->tables.front().text()),
                  gap.state == Continuity::State::lost && gap.partition ? "would" : "may",
                  by_skipping, by_rebuilding));
}

void Feed::check_tombstones(const Start& start) {
  const std::optional<Duration> kept = start.retention.tombstones;
  const Duration away = start.now - start.checkpoint.time;
  if (!spec_->is_keyed() || start.checkpoint.empty() || !kept || away <= *kept ||
      follower_->behind() == 0) {
    return;
  }
  const std::string cause = fmt(
      "{} last committed {} ago, and {} keeps tombstones for {}, so deleted keys may stay in the "
      "table.",
      in_quotes(spec_->tables.front().text()), format_duration(away), in_quotes(spec_->topic),
      format_duration(*kept));
  if (!spec_->skips_gaps) {
    throw Error(ErrorCode::pipeline_stopped,
                fmt("{} Land it afresh with {}, or accept that with {}.", cause, by_rebuilding,
                    by_skipping));
  }
  skipped_.push_back(cause);
}

bool Feed::has_left(const Bookmark& bookmark) {
  // An outage must not keep what was fetched from being committed.
  Call brief({.timeout = std::chrono::seconds(2)});
  try {
    return !bookmark.may_be_in(follower_->present_identity(brief));
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::vector<Delivery>> Feed::poll(Call& call) {
  if (follower_->has_gaps()) return std::nullopt;
  std::vector<Delivery> deliveries = follower_->poll(call);
  if (follower_->has_gaps()) return std::nullopt;
  for (Delivery& delivery : deliveries) {
    if (!early_.contains(delivery.partition)) continue;
    std::vector<Message>& messages = delivery.batch.messages;
    const auto first = std::ranges::find_if(messages, [this](const Message& message) {
      return TimePoint(Duration(message.timestamp_ms)) >= *spec_->since;
    });
    if (first != messages.end()) early_.erase(delivery.partition);
    messages.erase(messages.begin(), first);
  }
  return deliveries;
}

}  // namespace streammill::land
