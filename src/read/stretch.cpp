#include "read/stretch.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/division.h"
#include "read/scan.h"

namespace streammill {
namespace {

using State = Continuity::State;

/// A driver holds every task's bookmarks at once.
constexpr std::int64_t most_tasks = 200'000;

Budget usual_budget() { return std::make_shared<MemoryBudget>(MemoryBudget::default_limit()); }

std::string identity_of(Reader& reader, Call& call) {
  const std::string known = reader.topic_identity();
  return known.empty() ? reader.present_identity(call) : known;
}

std::unique_ptr<Reader> open_selected(Broker& broker, const Selection& selection, Call& call) {
  selection.validate();
  return broker.open_reader({.topic = selection.topic,
                             .partitions = selection.chosen_partitions(),
                             .budget = usual_budget()},
                            call);
}

Bookmark ends_of(Reader& reader, const std::string& topic, Call& call) {
  Bookmark ends{.topic = topic, .identity = identity_of(reader, call)};
  for (const PartitionId id : reader.partitions()) ends.positions[id] = reader.end_of(id);
  return ends;
}

void check_topic(const Bookmark& stored, const std::string& topic) {
  if (stored.topic == topic) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("the checkpoint is in {}, not {}. Keep one for each topic.",
                  in_quotes(stored.topic), in_quotes(topic)));
}

/// Those that are not plainly empty.
std::vector<Range> ranges_of(const Stretch& stretch) {
  check_topic(stretch.from, stretch.to.topic);
  const bool same_topic = stretch.from.may_be_in(stretch.to.identity);
  std::vector<Range> ranges;
  for (const auto& [id, to] : stretch.to.positions) {
    const auto from = stretch.from.positions.find(id);
    if (!same_topic || from == stretch.from.positions.end()) {
      ranges.push_back({.partition = id, .to = to});
    } else if (from->second != to) {
      ranges.push_back({.partition = id, .from = from->second, .to = to});
    }
  }
  return ranges;
}

bool is_intact(Reader& reader, const Range& range, Call& call) {
  const auto* from = std::get_if<Position>(&range.from);
  return from == nullptr || reader.continuity(range.partition, *from, call).state == State::intact;
}

/// Leaves out what has no messages, and gives the others a start that another reader can check.
std::vector<Range> with_fixed_starts(Reader& reader, std::span<const Range> ranges, Call& call) {
  std::vector<Range> fixed;
  auto range = ranges.begin();
  for (std::optional<Position>& start : range_starts(reader, ranges, call)) {
    if (start) fixed.push_back({range->partition, std::move(*start), range->to});
    ++range;
  }
  return fixed;
}

}  // namespace

void Gaps::note(const std::string& loss) {
  if (!are_skipped_) {
    throw Error(ErrorCode::offset_out_of_range,
                fmt("{}. Start again, from a later time if retention keeps overtaking the read, or "
                    "accept the loss with on_gap=\"skip\".",
                    loss));
  }
  skipped_.push_back(loss + ". It was skipped.");
}

void Gaps::judge(const std::string& topic, PartitionId partition, const Continuity& continuity) {
  if (continuity.state == State::intact) return;
  note(fmt("{}[{}] {} a gap at {}", printable(topic), partition,
           continuity.state == State::lost ? "has" : "may have", continuity.detail));
}

void Gaps::note_new_topic(const std::string& topic) {
  note(fmt("{} was deleted and made again, which leaves a gap", in_quotes(topic)));
}

Stretch present_stretch(Broker& broker, const Selection& selection, Call& call) {
  const std::unique_ptr<Reader> reader = open_selected(broker, selection, call);
  const Bookmark ends = ends_of(*reader, selection.topic, call);
  Stretch stretch{.from = ends, .to = ends};
  if (selection.offset.newest_first) return stretch;
  ProgressMeter meter(call, nullptr);
  const std::vector<Range> selected = Scan(*reader, selection, meter, call).selected_ranges();
  for (const Range& range : with_fixed_starts(*reader, selected, call)) {
    stretch.from.positions[range.partition] = std::get<Position>(range.from);
  }
  return stretch;
}

Bookmark next_end(Broker& broker, const Selection& selection, const Bookmark& last, bool renews,
                  Gaps& gaps, Call& call) {
  check_topic(last, selection.topic);
  const std::unique_ptr<Reader> reader = open_selected(broker, selection, call);
  Bookmark ends = ends_of(*reader, selection.topic, call);
  if (!last.may_be_in(ends.identity)) {
    gaps.note_new_topic(selection.topic);
    return ends;
  }
  bool has_moved = renews;
  std::vector<Range> unbroken;
  for (const Range& range : ranges_of({last, ends})) {
    const auto* from = std::get_if<Position>(&range.from);
    const Continuity found =
        from != nullptr ? reader->continuity(range.partition, *from, call) : Continuity();
    gaps.judge(selection.topic, range.partition, found);
    if (from != nullptr && found.state == State::intact) {
      unbroken.push_back(range);
    } else {
      has_moved = true;
    }
  }
  auto range = unbroken.begin();
  for (const std::optional<Position>& start : range_starts(*reader, unbroken, call)) {
    // A new leader may name an end before the last one, and going back would repeat messages.
    Position& end = ends.positions[range->partition];
    if (!start) end = std::max(end, std::get<Position>(range->from));
    has_moved = has_moved || start;
    ++range;
  }
  for (const auto& [id, position] : last.positions) {
    if (ends.positions.contains(id)) continue;
    if (selection.chosen_partitions().empty()) {
      gaps.judge(selection.topic, id, reader->continuity_of_removed(id, position));
      has_moved = true;
    } else {
      ends.positions[id] = position;
    }
  }
  return has_moved ? ends : last;
}

OpenStretch::OpenStretch(Broker& broker, const Stretch& stretch, const Budget& budget, Gaps& gaps,
                         Call& call)
    : ranges(ranges_of(stretch)) {
  if (ranges.empty()) return;
  ReaderOptions options{.topic = stretch.to.topic, .budget = budget};
  for (const Range& range : ranges) {
    options.partitions.push_back(range.partition);
    options.ends[range.partition] = std::get<Position>(range.to);
  }
  reader = broker.open_reader(options, call);
  if (!stretch.to.may_be_in(identity_of(*reader, call))) {
    gaps.note_new_topic(options.topic);
    ranges.clear();
  }
  if (std::ranges::all_of(ranges, [&](auto& each) { return is_intact(*reader, each, call); })) {
    return;
  }
  // Finding the real ends costs some brokers a read, so only a gap's description gets them.
  options.ends.clear();
  reader.reset();
  reader = broker.open_reader(options, call);
  for (const Range& range : ranges) {
    if (const auto* from = std::get_if<Position>(&range.from)) {
      gaps.judge(options.topic, range.partition, reader->continuity(range.partition, *from, call));
    }
  }
  ranges = with_fixed_starts(*reader, ranges, call);
}

std::vector<Stretch> divide(Broker& broker, const Stretch& stretch, std::int64_t messages,
                            Gaps& gaps, Call& call) {
  const OpenStretch open(broker, stretch, usual_budget(), gaps, call);
  if (open.ranges.empty()) return {};
  Positions starts;
  for (const Range& range : with_fixed_starts(*open.reader, open.ranges, call)) {
    starts[range.partition] = std::get<Position>(range.from);
  }
  auto cuts = range_cuts(*open.reader, starts, stretch.to.positions, messages, most_tasks, call);
  std::vector<Stretch> parts;
  for (const auto& [id, start] : starts) {
    Bookmark from{stretch.to.topic, stretch.to.identity, {{id, start}}};
    cuts[id].push_back(stretch.to.positions.at(id));
    for (Position& end : cuts[id]) {
      Bookmark to{from.topic, from.identity, {{id, std::move(end)}}};
      parts.push_back({.from = std::exchange(from, to), .to = std::move(to)});
    }
  }
  return parts;
}

}  // namespace streammill
