#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "message/position.h"

namespace streammill::pulsar {

/// The place just before a message. A partition is a series of ledgers, whose ids rise but are
/// shared out among all topics. A ledger's entries count from 0, and one may be a batch.
struct Place {
  std::int64_t ledger = 0;
  std::int64_t entry = 0;
  std::int64_t index = 0;

  auto operator<=>(const Place&) const = default;

  [[nodiscard]] Place entry_start() const { return {ledger, entry}; }
  [[nodiscard]] Place next_entry() const { return {ledger, entry + 1}; }
  [[nodiscard]] bool begins_ledger() const { return entry == 0 && index == 0; }

  /// As `_sm_offset` spells it: 12:7, or 12:7:3 inside a batch.
  [[nodiscard]] std::string text() const;
};

/// These two are how the protocol names the ends of any partition.
constexpr Place before_all{.ledger = -1, .entry = -1};
constexpr Place after_all{.ledger = std::numeric_limits<std::int64_t>::max(),
                          .entry = std::numeric_limits<std::int64_t>::max()};

std::optional<Place> parse_place(std::string_view text);

/// Stored, so it must last: `P`, then ledger, entry and index in 8, 8 and 4 big-endian bytes.
Position to_position(Place place);

/// Nothing for any other bytes.
std::optional<Place> to_place(const Position& position);

}  // namespace streammill::pulsar
