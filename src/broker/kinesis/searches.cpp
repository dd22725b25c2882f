#include "broker/kinesis/searches.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "broker/kinesis/shard_cursor.h"

namespace streammill::kinesis {
namespace {

using Kind = Place::Kind;

/// What about one page shows of a stretch of a shard.
struct Sample {
  std::int64_t rows = 0;
  /// It reached the stretch's end.
  bool whole = false;
  Place first;
  /// As many as were wanted, at most.
  std::deque<Place> last;
};

Sample sample(const ShardSearch& search, const Place& from, const Place& to, std::int64_t wanted,
              Call& call) {
  const auto enough = static_cast<int>(
      std::clamp<std::int64_t>(std::min<std::int64_t>(wanted, ShardCursor::largest_page) * 4, 1000,
                               ShardCursor::largest_page));
  ShardCursor cursor(*search.api, *search.stream, *search.shard, from, to);
  Sample found;
  const auto visit = [&](const Row& row) {
    if (found.rows++ == 0) found.first = row.place();
    found.last.push_back(row.place());
    if (std::cmp_greater(found.last.size(), wanted)) found.last.pop_front();
  };
  walk(cursor, enough, visit, [&] { return found.rows >= enough; }, call);
  found.whole = cursor.done();
  return found;
}

}  // namespace

Place ShardSearch::end(Call& call) const {
  if (shard->closed) return {.kind = Kind::finished};
  // A shard that is written without pause never gives an empty page, so this stops at the first
  // record that surely came after the look-up.
  const Place recent = Place::at(stream->seen - clock_slack);
  const Place later = Place::at(stream->seen + clock_slack);
  ShardCursor cursor(*api, *stream, *shard, recent, later);
  std::optional<Place> last;
  walk(
      cursor, ShardCursor::largest_page, [&](const Row& row) { last = row.place(); },
      [] { return false; }, call);
  if (!last) return recent;
  last->row = Place::past_rows;
  return *last;
}

std::optional<Place> ShardSearch::first(const Place& from, const Place& to, Call& call) const {
  constexpr int page_records = 50;
  ShardCursor cursor(*api, *stream, *shard, from, to);
  std::optional<Place> found;
  const auto visit = [&](const Row& row) {
    if (!found) found = row.place();
  };
  walk(cursor, page_records, visit, [&] { return found.has_value(); }, call);
  return found;
}

/// Looks back in growing steps of time, and halves a step that turns out to hold far too much.
Place ShardSearch::tail(std::int64_t rows, Place before, const Place& floor, Call& call) const {
  constexpr Duration finest = std::chrono::seconds(1);
  const TimePoint oldest =
      std::max({floor.time, stream->created, stream->seen - stream->retention});
  TimePoint latest = before.kind == Kind::finished ? stream->seen : before.time;
  std::optional<Sample> crowded;
  for (Duration step = std::chrono::seconds(5);; step *= crowded ? 1 : 8) {
    const TimePoint busy = crowded ? crowded->last.back().time : TimePoint();
    if (crowded && latest - busy <= finest) return crowded->first;
    const TimePoint time = crowded ? busy + ((latest - busy) / 2) : latest - step;
    const bool from_floor = !crowded && (time <= oldest || api->lacks_time_index);
    Sample found = sample(*this, from_floor ? floor : Place::at(time), before, rows, call);
    if (found.whole) {
      if (found.rows >= rows) return found.last.front();
      if (from_floor) return floor;
      if (found.rows > 0) before = found.first;
      rows -= found.rows;
      latest = time;
      continue;
    }
    const std::chrono::duration<double> covered = found.last.back().time - found.first.time;
    const double expected = static_cast<double>(found.rows) * (latest - found.first.time) /
                            std::max<std::chrono::duration<double>>(covered, Duration(1));
    if (expected <= 2 * static_cast<double>(rows) || api->lacks_time_index) return found.first;
    crowded = std::move(found);
  }
}

}  // namespace streammill::kinesis
