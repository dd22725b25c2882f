#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "watch/settings.h"

namespace streammill::watch {

enum class State : std::uint8_t { running, paused, cold };

/// A time of which the window has no rows, or not all, whatever the topic's traffic was.
struct Hole {
  enum class Kind : std::uint8_t { pause, outage, lost };

  Kind kind = Kind::pause;
  TimePoint from;
  /// Nothing while it lasts.
  std::optional<TimePoint> to;
  /// A sentence for the user.
  std::string reason;
};

std::string_view name_of(State state);
std::string_view name_of(Hole::Kind kind);

/// What must be shown beside anything drawn from a stream. The counts are of the window.
struct Status {
  StreamId id;
  State state = State::cold;
  /// It is running, positioned, and its broker answers.
  bool consuming = false;
  /// It is paused by the time limit, and only Hub::confirm or a start resumes it.
  bool needs_confirmation = false;
  /// When the time limit will pause it.
  std::optional<TimePoint> confirm_by;
  bool pinned = false;
  std::string started_by;
  std::optional<TimePoint> started_at;
  /// Those who have checked in lately, sorted.
  std::vector<std::string> viewers;

  /// No message, schema or analysis has shown the payload's columns yet.
  bool awaits_columns = false;
  /// The span of `_received_at` that the window covers. Nothing before it is positioned.
  std::optional<TimePoint> from;
  std::optional<TimePoint> to;
  std::int64_t rows = 0;
  std::size_t bytes = 0;
  std::int64_t row_budget = 0;
  std::size_t byte_budget = 0;
  /// Messages a second, before sampling. Nothing unless it is consuming.
  std::optional<double> rate;

  /// Some of the window's messages were left out, so counts and sums are estimates.
  bool sampled = false;
  /// The share of the window's messages that it holds.
  double sample_rate = 1;
  std::vector<Hole> gaps;
  /// Messages that the broker holds and the window has yet to get. Nothing if it cannot tell.
  std::optional<std::int64_t> lag;
  std::int64_t parse_failures = 0;
  /// Values that are null because they do not fit their column's type, by column.
  std::map<std::string, std::int64_t> misfits;
  /// What the broker says a follower must know, or empty.
  std::string warning;

  /// One sentence for each thing above that makes a result less than it seems.
  [[nodiscard]] std::vector<std::string> notices() const;
  /// Every field and the notices. Times are ISO 8601, and the span is `window: {from, to, …}`.
  [[nodiscard]] nlohmann::ordered_json to_json() const;
};

/// The facts of a result over these streams: the worst `state`, the shared `window`, `sampled`,
/// the lowest `sample_rate`, all `gaps`, summed `lag`, `parse_failures` and `misfits`, `notices`,
/// and each one's own under `streams`.
nlohmann::ordered_json facts_of(const std::vector<Status>& streams);

}  // namespace streammill::watch
