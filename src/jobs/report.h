#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "base/time.h"

namespace streammill::jobs {

/// What a pipeline has committed, under the names of land::Status.
struct Progress {
  std::int64_t messages = 0;
  std::int64_t rows = 0;
  std::int64_t rejected = 0;
  std::int64_t rescued = 0;
  std::int64_t commits = 0;
  std::int64_t gaps = 0;
  std::optional<TimePoint> last_commit;

  static Progress from_json(const nlohmann::ordered_json& object);
  [[nodiscard]] nlohmann::ordered_json to_json() const;

  void add(const Progress& later);
};

/// The status file that a running pipeline replaces about once a second.
struct Report {
  TimePoint written;
  /// As land::Status names it.
  std::string state;
  Progress progress;
  std::optional<std::int64_t> lag_messages;
  Duration lag{0};
  /// How old all of this was when it was written: the engine says nothing while a function runs.
  Duration busy{0};
  /// Why it waits, and why it failed. Both are made printable.
  std::string trouble;
  std::string error;
};

/// Nothing if the file is missing or damaged.
std::optional<Report> read_report(const std::filesystem::path& file);

}  // namespace streammill::jobs
