#include "watch/status.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace streammill::watch {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const std::optional<TimePoint>& time) {
  return time ? Json(format_time(*time)) : Json();
}

template <class Number>
Json json_of(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

Json json_of(const Hole& hole, const std::string& topic) {
  return {{"topic", topic},
          {"kind", name_of(hole.kind)},
          {"from", format_time(hole.from)},
          {"to", json_of(hole.to)},
          {"reason", hole.reason}};
}

Json span_of(const std::optional<TimePoint>& from, const std::optional<TimePoint>& to) {
  return {{"from", json_of(from)},
          {"to", json_of(to)},
          {"seconds", from && to ? std::max(seconds_of(*to - *from), 0.0) : 0.0}};
}

std::int64_t misfit_count(const Status& status) {
  std::int64_t total = 0;
  for (const auto& [column, count] : status.misfits) total += count;
  return total;
}

std::string about_gaps(const std::string& topic, const std::vector<Hole>& gaps) {
  const Hole& last = gaps.back();
  const std::string span = last.to
                               ? fmt("from {} to {}", format_time(last.from), format_time(*last.to))
                               : fmt("since {}", format_time(last.from));
  if (gaps.size() == 1) return fmt("{} has a gap {}. {}", topic, span, last.reason);
  return fmt("{} has {} gaps, the latest {}. {}", topic, gaps.size(), span, last.reason);
}

std::string about_misfits(const std::string& topic, const Status& status) {
  constexpr std::size_t most = 5;
  std::vector<std::string> columns;
  for (const auto& [column, count] : status.misfits) {
    if (columns.size() == most) {
      columns.emplace_back("others");
      break;
    }
    columns.push_back(fmt("{} ({})", in_quotes(column), with_commas(count)));
  }
  return fmt("{} has null for {} that did not fit the column: {}.", topic,
             counted(misfit_count(status), "value"), join(columns, ", "));
}

}  // namespace

std::string_view name_of(State state) {
  if (state == State::running) return "running";
  return state == State::paused ? "paused" : "cold";
}

std::string_view name_of(Hole::Kind kind) {
  if (kind == Hole::Kind::pause) return "pause";
  return kind == Hole::Kind::outage ? "outage" : "lost";
}

std::vector<std::string> Status::notices() const {
  const std::string topic = in_quotes(id.topic);
  if (state == State::cold) return {fmt("{} is not being consumed. Start it to see rows.", topic)};
  std::vector<std::string> said;
  if (needs_confirmation) {
    said.push_back(fmt("{} has reached its time limit. Confirm it to go on.", topic));
  }
  if (awaits_columns) said.push_back(fmt("No message has shown the columns of {} yet.", topic));
  if (sampled) {
    said.push_back(
        fmt("{} is sampled: the window holds {:.3g}% of its messages, so results are estimates. "
            "Weight counts and sums by {}.",
            topic, 100 * sample_rate, sample_weight_column));
  }
  if (!gaps.empty()) said.push_back(about_gaps(topic, gaps));
  // A second's worth is always on its way.
  if (lag && static_cast<double>(*lag) > std::max(2 * rate.value_or(0), 1000.0)) {
    said.push_back(fmt("{} is {} behind.", topic, counted(*lag, "message")));
  }
  if (parse_failures > 0) {
    said.push_back(fmt("{} has {} that could not be decoded (see _sm_error).", topic,
                       counted(parse_failures, "message")));
  }
  if (!misfits.empty()) said.push_back(about_misfits(topic, *this));
  if (!warning.empty()) said.push_back(warning);
  return said;
}

Json Status::to_json() const {
  Json window = span_of(from, to);
  window["rows"] = rows;
  window["bytes"] = bytes;
  Json holes = Json::array();
  for (const Hole& hole : gaps) holes.push_back(json_of(hole, id.topic));
  return {{"profile", id.profile},
          {"topic", id.topic},
          {"state", name_of(state)},
          {"consuming", consuming},
          {"needs_confirmation", needs_confirmation},
          {"confirm_by", json_of(confirm_by)},
          {"pinned", pinned},
          {"started_by", started_at ? Json(started_by) : Json()},
          {"started_at", json_of(started_at)},
          {"viewers", viewers},
          {"awaits_columns", awaits_columns},
          {"window", std::move(window)},
          {"row_budget", row_budget},
          {"byte_budget", byte_budget},
          {"rate", json_of(rate)},
          {"sampled", sampled},
          {"sample_rate", sample_rate},
          {"gaps", std::move(holes)},
          {"lag", json_of(lag)},
          {"parse_failures", parse_failures},
          {"misfits", misfits},
          {"notices", notices()}};
}

Json facts_of(const std::vector<Status>& streams) {
  Status all{.state = State::running, .consuming = true, .lag = 0};
  std::int64_t misfits = 0;
  Json gaps = Json::array();
  Json notices = Json::array();
  Json each = Json::array();
  bool all_have_spans = true;
  for (const Status& stream : streams) {
    all.state = std::max(all.state, stream.state);
    all.consuming = all.consuming && stream.consuming;
    all_have_spans = all_have_spans && stream.from && stream.to;
    if (all_have_spans) {
      all.from = std::max(all.from, stream.from);
      all.to = std::min(all.to.value_or(*stream.to), *stream.to);
    }
    all.sampled = all.sampled || stream.sampled;
    all.sample_rate = std::min(all.sample_rate, stream.sample_rate);
    all.lag = all.lag && stream.lag ? std::optional(*all.lag + *stream.lag) : std::nullopt;
    all.parse_failures += stream.parse_failures;
    misfits += misfit_count(stream);
    const Json& own = each.emplace_back(stream.to_json());
    for (const Json& gap : own["gaps"]) gaps.push_back(gap);
    for (const Json& notice : own["notices"]) notices.push_back(notice);
  }
  return {{"state", name_of(all.state)},
          {"consuming", all.consuming},
          {"window", all_have_spans ? span_of(all.from, all.to) : span_of({}, {})},
          {"sampled", all.sampled},
          {"sample_rate", all.sample_rate},
          {"gaps", std::move(gaps)},
          {"lag", json_of(all.lag)},
          {"parse_failures", all.parse_failures},
          {"misfits", misfits},
          {"notices", std::move(notices)},
          {"streams", std::move(each)}};
}

}  // namespace streammill::watch
