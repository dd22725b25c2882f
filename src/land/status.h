#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <stop_token>
#include <string>

#include "base/time.h"

namespace streammill::land {

/// How one run of a pipeline is going. Counts are of what this run has committed.
struct Status {
  enum class State : std::uint8_t { starting, running, waiting, finished };

  State state = State::starting;
  /// Why it is waiting: an outage, or a function's traceback.
  std::string trouble;

  std::int64_t messages = 0;
  /// Written to the tables.
  std::int64_t rows = 0;
  std::int64_t rejected = 0;
  /// Rows with a value in _sm_rescued.
  std::int64_t rescued = 0;
  std::int64_t commits = 0;
  /// Losses that on_gap accepted.
  std::int64_t gaps = 0;
  std::optional<TimePoint> last_commit;

  Duration elapsed{0};
  /// Over the last few seconds.
  double messages_per_second = 0;
  /// What is not yet committed: how many messages, if the broker can tell, and the age of the
  /// oldest.
  std::optional<std::int64_t> lag_messages;
  Duration lag{0};

  /// The members above, with `lag_ms`, `duration_ms`, and `last_commit` as ISO text.
  [[nodiscard]] nlohmann::ordered_json to_json() const;
  /// One line for a person.
  [[nodiscard]] std::string text() const;
};

/// How a pipeline's owner hears of it and ends it. Callbacks run on the pipeline's thread, and may
/// be null.
struct Controls {
  /// Commits what is staged, and returns. Cancelling the Call ends it without that commit.
  std::stop_token finish;
  /// About four times a second, and at the end.
  std::function<void(const Status&)> report;
  /// What the user should know: an outage and its end, rejects, rescued values, a skipped gap.
  std::function<void(const std::string&)> warn;
};

}  // namespace streammill::land
