#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/time.h"
#include "codec/format.h"

namespace streammill {
struct PayloadSchema;
}

namespace streammill::watch {

constexpr std::string_view received_at_column = "_received_at";
/// How many messages a row stands for: 1 unless it was sampled.
constexpr std::string_view sample_weight_column = "_sample_weight";

/// A stream is paused, and then cold, this long after the last check-in.
constexpr Duration pause_after = std::chrono::seconds(45);
constexpr Duration cold_after = std::chrono::minutes(10);
constexpr Duration longest_window = std::chrono::hours(1);
/// A topic that would fill its budget sooner than this is sampled.
constexpr Duration shortest_window = std::chrono::minutes(4);
/// How often a viewer polls.
constexpr Duration tick = std::chrono::seconds(1);
/// Rates are measured over this long, so a burst that fits its share of the budget is kept whole.
constexpr Duration rate_period = std::chrono::seconds(10);

inline double seconds_of(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// Messages a second, above which a topic is sampled.
inline double ceiling_of(std::int64_t row_budget) {
  return static_cast<double>(row_budget) / seconds_of(shortest_window);
}

struct StreamId {
  std::string profile;
  std::string topic;

  auto operator<=>(const StreamId&) const = default;
};

/// How one topic is decoded, and how much of it is kept.
struct TopicSettings {
  std::int64_t row_budget = 1'200'000;
  std::size_t byte_budget = 512 * mebibyte;
  Format format = Format::automatic;
  Format key_format = Format::automatic;
  /// For messages that no registry accounts for, as DecodeOptions has them.
  std::shared_ptr<const PayloadSchema> schema;
  std::shared_ptr<const PayloadSchema> key_schema;
  /// An Analysis's `saved_columns`. Without them, the topic's newest messages fix the types.
  std::string columns;

  [[nodiscard]] double ceiling() const { return ceiling_of(row_budget); }
  /// Throws invalid_argument.
  void validate() const;
};

struct Limits {
  /// Topics that hold a slot at once, on all profiles together.
  int topics = 5;
  /// Of those, how many one person may have started.
  int per_person = 2;
  /// How long a stream runs until somebody confirms it. Nothing for no limit.
  std::optional<Duration> confirm_after = std::chrono::minutes(60);

  /// For a process that has one user.
  static Limits none();
  /// Throws invalid_argument.
  void validate() const;
};

}  // namespace streammill::watch
