#include "broker/pulsar/place.h"

#include <array>
#include <charconv>
#include <memory>

#include "base/text.h"
#include "broker/pulsar/wire.h"

namespace streammill::pulsar {
namespace {

bool is_possible(Place place) {
  return place.ledger >= 0 && place.entry >= 0 && place.entry < after_all.entry &&
         place.index >= 0 && place.index <= std::numeric_limits<std::int32_t>::max();
}

}  // namespace

std::string Place::text() const {
  return index == 0 ? fmt("{}:{}", ledger, entry) : fmt("{}:{}:{}", ledger, entry, index);
}

std::optional<Place> parse_place(std::string_view text) {
  std::array<std::int64_t, 3> numbers{-1, -1, 0};
  const char* at = std::to_address(text.begin());
  const char* end = std::to_address(text.end());
  for (std::int64_t& number : numbers) {
    const auto [after, error] = std::from_chars(at, end, number);
    if (error != std::errc() || (after != end && *after != ':')) break;
    if (after == end) {
      const Place place{numbers[0], numbers[1], numbers[2]};
      return is_possible(place) ? std::optional(place) : std::nullopt;
    }
    at = after + 1;
  }
  return std::nullopt;
}

Position to_position(Place place) {
  Position position{"P"};
  put_big_endian(position.bytes, static_cast<std::uint64_t>(place.ledger), 8);
  put_big_endian(position.bytes, static_cast<std::uint64_t>(place.entry), 8);
  put_big_endian(position.bytes, static_cast<std::uint64_t>(place.index), 4);
  return position;
}

std::optional<Place> to_place(const Position& position) {
  std::string_view bytes = position.bytes;
  if (bytes.size() != 21 || take(bytes, 1) != "P") return std::nullopt;
  const Place place{.ledger = static_cast<std::int64_t>(take_big_endian(bytes, 8)),
                    .entry = static_cast<std::int64_t>(take_big_endian(bytes, 8)),
                    .index = static_cast<std::int64_t>(take_big_endian(bytes, 4))};
  return is_possible(place) ? std::optional(place) : std::nullopt;
}

}  // namespace streammill::pulsar
