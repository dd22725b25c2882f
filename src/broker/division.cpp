#include "broker/division.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace streammill {

Position range_end(const Reader& reader, const Range& range) {
  const auto* to = std::get_if<Position>(&range.to);
  return to != nullptr ? *to : reader.end_of(range.partition);
}

std::vector<std::optional<Position>> range_starts(Reader& reader, std::span<const Range> ranges,
                                                  Call& call) {
  if (auto* surveyor = dynamic_cast<Surveyor*>(&reader))
    return surveyor->first_positions(ranges, call);
  std::vector<TailQuery> whole;
  whole.reserve(ranges.size());
  for (const Range& range : ranges) {
    TailQuery& query = whole.emplace_back(range.partition, std::numeric_limits<std::int64_t>::max(),
                                          range_end(reader, range));
    if (const auto* from = std::get_if<Position>(&range.from)) query.not_before = *from;
  }
  std::vector<std::optional<Position>> starts;
  starts.reserve(ranges.size());
  for (const TailStart& start : reader.tails(whole, call)) {
    const bool is_empty = start.position >= whole[starts.size()].before;
    starts.push_back(is_empty ? std::nullopt : std::optional(start.position));
  }
  return starts;
}

std::map<PartitionId, std::vector<Position>> range_cuts(Reader& reader, const Positions& from,
                                                        const Positions& to, std::int64_t messages,
                                                        std::int64_t most, Call& call) {
  auto* surveyor = dynamic_cast<Surveyor*>(&reader);
  std::vector<TailQuery> queries;
  queries.reserve(from.size());
  for (const auto& [id, start] : from) queries.push_back({id, messages, to.at(id), start});
  std::map<PartitionId, std::vector<Position>> cuts;
  for (std::int64_t made = 0; !queries.empty();) {
    call.check();
    const std::vector<TailStart> steps =
        surveyor != nullptr ? surveyor->strides(queries, call) : reader.tails(queries, call);
    auto step = steps.begin();
    for (TailQuery& query : std::exchange(queries, {})) {
      const auto& [position, is_earliest] = *step++;
      if (is_earliest || position <= *query.not_before || position >= query.before) continue;
      query.before = cuts[query.partition].emplace_back(position);
      queries.push_back(std::move(query));
    }
    made += std::ssize(queries);
    if (made > most) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt("at {} each, that would be more than {}. Give each more, or read less.",
                      counted(messages, "message"), counted(most, "task")));
    }
  }
  for (auto& [id, positions] : cuts) std::ranges::reverse(positions);
  return cuts;
}

}  // namespace streammill
