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

/// At the pace of a sample that fell short, there are not many more than `wanted` until `end`.
bool is_near_enough(const Sample& found, TimePoint end, std::int64_t wanted) {
  using Seconds = std::chrono::duration<double>;
  const Seconds covered = std::max(found.last.back().time - found.first.time, Duration(1));
  return static_cast<double>(found.rows) * (Seconds(end - found.first.time) / covered) <=
         2 * static_cast<double>(wanted);
}

}  // namespace

Place ShardSearch::end(Call& call) const {
  if (shard->closed) return {.kind = Kind::finished};
  Place recent = stream->lasting(Kind::instant, stream->seen - clock_slack);
  ShardCursor cursor(*api, *stream, *shard, recent, Place::at(stream->seen + clock_slack));
  std::optional<Place> last;
  walk(
      cursor, ShardCursor::largest_page, [&](const Row& row) { last = row.place(); },
      [&] { return cursor.seems_caught_up(); }, call);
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
  // Where the latest sample that held too much began, and the time that it got to.
  std::optional<Place> crowded;
  TimePoint busy;
  Duration step = std::chrono::seconds(5);
  while (!crowded || latest - busy > finest) {
    const TimePoint time = crowded ? busy + ((latest - busy) / 2) : latest - step;
    const bool from_floor = !crowded && (time <= oldest || api->lacks_time_index);
    Sample found = sample(*this, from_floor ? floor : Place::at(time), before, rows, call);
    if (found.whole) {
      if (found.rows >= rows) return found.last.front();
      if (from_floor) return floor;
      if (found.rows > 0) before = found.first;
      rows -= found.rows;
      latest = time;
      step = std::min(step * 8, stream->retention);
      continue;
    }
    if (api->lacks_time_index || is_near_enough(found, latest, rows)) return found.first;
    busy = found.last.back().time;
    crowded = found.first;
  }
  return *crowded;
}

}  // namespace streammill::kinesis
