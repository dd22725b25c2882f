#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "message/position.h"

namespace streammill::kinesis {

/// A point in a shard. Kinesis cannot name the end of one, so a quiet shard's is a time.
struct Place {
  enum class Kind : std::uint8_t {
    /// Before the oldest record.
    horizon,
    /// Before `row` of the record `sequence`.
    record,
    /// Before the first record that arrived at or after `time`.
    instant,
    /// After the last record of a closed shard.
    finished,
  };
  static constexpr std::uint32_t past_rows = std::numeric_limits<std::uint32_t>::max();

  Kind kind = Kind::horizon;
  std::string sequence;
  /// A record that the producer library aggregated has several. A lasting instant or horizon has
  /// the stream's hours of retention here, as raising them brings nothing back.
  std::uint32_t row = 0;
  /// What follows arrived no earlier, which tells whether retention may have removed it.
  TimePoint time;

  static Place at(TimePoint time) { return {.kind = Kind::instant, .time = time}; }

  static bool is_sequence(std::string_view text);

  /// Reads SEQUENCE or SEQUENCE:ROW.
  static std::optional<Place> parse(std::string_view offset);
  [[nodiscard]] std::optional<std::string> offset() const;

  /// Positions sort by kind, then sequence and row. So an instant is after every record, which
  /// holds for a Reader's End.
  static std::optional<Place> from(const Position& position);
  [[nodiscard]] Position position() const;

  /// Whether that row of that record lies at or after this place.
  [[nodiscard]] bool admits(std::string_view its_sequence, std::uint32_t its_row,
                            TimePoint arrived) const;
};

}  // namespace streammill::kinesis
