#include "read/scan.h"

#include <algorithm>

#include "base/text.h"

namespace streammill {

Scan::~Scan() {
  for (const auto& [partition, assigned] : assigned_) meter_->expect(-assigned.still_expected);
}

std::vector<Range> Scan::selected_ranges(const Positions& resume) {
  std::vector<Range> ranges;
  for (const PartitionId partition : reader_->partitions()) {
    Range& range = ranges.emplace_back(Range{.partition = partition});
    const auto given = selection_->offset.by_partition.find(partition);
    if (resume.contains(partition)) {
      range.from = resume.at(partition);
    } else if (given != selection_->offset.by_partition.end() &&
               lower_case(given->second) != "earliest") {
      range.from = reader_->position_of(partition, given->second, *call_);
    }
  }
  if (!selection_->since) return ranges;

  std::vector<TimeQuery> queries;
  queries.reserve(ranges.size());
  for (const Range& range : ranges) queries.push_back({range.partition, *selection_->since});
  const std::vector<std::optional<Position>> firsts = locate(queries);
  std::vector<Range> recent;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const std::optional<Position>& first = firsts[i];
    if (!first) continue;
    const auto* given = std::get_if<Position>(&ranges[i].from);
    recent.push_back({.partition = ranges[i].partition,
                      .from = given != nullptr ? std::max(*given, *first) : *first});
  }
  return recent;
}

void Scan::assign_earlier(const Range& range) {
  constexpr std::int64_t more_than_any_range = std::int64_t{1} << 40U;
  Numbering& numbering = numbering_[range.partition];
  numbering.next = numbering.first -= more_than_any_range;
  assign(range);
}

void Scan::number(Delivery& delivery) {
  std::vector<Message>& messages = delivery.batch.messages;
  if (messages.empty() || messages.front().id().empty()) return;
  Numbering& numbering = numbering_[delivery.partition];
  for (Message& message : messages) message.offset = numbering.next++;
}

void Scan::assign(const Range& range) {
  const RangeStart start = reader_->assign(range);
  if (!start.expected_messages) meter_->cannot_estimate();
  assigned_[range.partition] = {.still_expected = start.expected_messages.value_or(0),
                                .to_end = std::holds_alternative<End>(range.to),
                                .next = start.position};
  meter_->expect(start.expected_messages.value_or(0));
  if (cursor_ != nullptr) cursor_->began(*reader_, range.partition, start.position);
}

void Scan::drop(PartitionId partition) {
  const auto found = assigned_.find(partition);
  if (found == assigned_.end()) return;
  reader_->drop(partition);
  meter_->expect(-found->second.still_expected);
  assigned_.erase(found);
}

std::vector<Delivery> Scan::poll() {
  std::vector<Delivery> deliveries = reader_->poll(*call_);
  for (Delivery& delivery : deliveries) {
    Assigned& assigned = assigned_.at(delivery.partition);
    const auto count = static_cast<std::int64_t>(delivery.batch.messages.size());
    meter_->count(count);
    number(delivery);
    assigned.still_expected -= count;
    if (cursor_ != nullptr && selection_->until) end_at_first_late(delivery, assigned);
    if (selection_->since || selection_->until) keep_selected(delivery, assigned);
    assigned.next = delivery.next;
    if (cursor_ != nullptr) cursor_->delivered(delivery);
    if (delivery.done) drop(delivery.partition);
  }
  return deliveries;
}

/// A group that looked further for stragglers would be moved past messages that it has not had.
void Scan::end_at_first_late(Delivery& delivery, const Assigned& assigned) {
  std::vector<Message>& messages = delivery.batch.messages;
  const auto time_of = [](const Message& each) { return TimePoint(Duration(each.timestamp_ms)); };
  const auto late = std::ranges::find_if(
      messages, [&](const Message& each) { return time_of(each) >= *selection_->until; });
  if (late == messages.end()) return;
  if (time_of(*late) > wall_clock_now() + std::chrono::minutes(1)) {
    held_up_ =
        fmt("The group stops before offset {} of partition {}, which is stamped in the "
            "future. Read without until to pass it.",
            late->offset_text(), late->partition);
  }
  delivery.next = late == messages.begin() ? assigned.next : reader_->position_after(*(late - 1));
  delivery.done = true;
  messages.erase(late, messages.end());
}

/// Producers' timestamps need not rise along a partition, so the first message past `until` does
/// not end it. This many in a row do.
std::int64_t Scan::until_lookahead() const {
  return std::max<std::int64_t>(500'000 / std::ssize(reader_->partitions()), 10'000);
}

void Scan::keep_selected(Delivery& delivery, Assigned& assigned) {
  const TimePoint since = selection_->since.value_or(TimePoint::min());
  const TimePoint until = selection_->until.value_or(TimePoint::max());
  // Even a broker's own stamps may be a little out of order.
  constexpr Duration slack = std::chrono::seconds(2);
  bool well_past = false;
  std::erase_if(delivery.batch.messages, [&](const Message& message) {
    const TimePoint time{Duration(message.timestamp_ms)};
    well_past = time - slack >= until;
    assigned.late_in_a_row = time >= until ? assigned.late_in_a_row + 1 : 0;
    return time < since || time >= until;
  });
  const bool enough =
      (delivery.times_rise && well_past) || assigned.late_in_a_row >= until_lookahead();
  if (delivery.done || !assigned.to_end || !enough) return;
  delivery.done = true;
  if (!delivery.times_rise) ++cut_short_;
}

std::string Scan::warning() const {
  if (cut_short_ == 0) return held_up_;
  return fmt(
      "In {} the search ended {} messages past until, so any that were stamped earlier but "
      "stored later still are left out. To search to the end, give where \"_sm_timestamp < "
      "'{}'\" instead.",
      counted(cut_short_, "partition"), with_commas(until_lookahead()),
      format_time(*selection_->until));
}

}  // namespace streammill
