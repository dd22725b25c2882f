#include "broker/kinesis/place.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include "base/text.h"

namespace streammill::kinesis {
namespace {

constexpr std::size_t longest_sequence = 129;

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

template <class Number>
bool read_number(std::string_view text, Number& number) {
  return is_digits(text) && std::from_chars(text.begin(), text.end(), number).ec == std::errc();
}

}  // namespace

bool Place::is_sequence(std::string_view text) {
  return is_digits(text) && text.size() <= longest_sequence;
}

std::optional<Place> Place::parse(std::string_view offset) {
  const std::size_t colon = offset.find(':');
  Place place{.kind = Kind::record, .sequence = std::string(offset.substr(0, colon))};
  if (!is_sequence(place.sequence)) return std::nullopt;
  if (colon != std::string_view::npos && !read_number(offset.substr(colon + 1), place.row)) {
    return std::nullopt;
  }
  return place;
}

std::optional<std::string> Place::offset() const {
  if (kind != Kind::record) return std::nullopt;
  return row == 0 || row == past_rows ? sequence : fmt("{}:{}", sequence, row);
}

// Stored as text: kind, the sequence's length, the sequence, row and time.
Position Place::position() const {
  return {fmt("k{}/{:03}/{}/{:010}/{:015}", static_cast<int>(kind), sequence.size(), sequence, row,
              time.time_since_epoch().count())};
}

std::optional<Place> Place::from(const Position& position) {
  const std::vector<std::string> parts = split(position.bytes, '/');
  std::uint8_t kind = 0;
  std::int64_t time = 0;
  Place place;
  if (parts.size() != 5 || !parts[0].starts_with('k') || !read_number(parts[0].substr(1), kind) ||
      kind > static_cast<std::uint8_t>(Kind::finished) || !read_number(parts[3], place.row) ||
      !read_number(parts[4], time)) {
    return std::nullopt;
  }
  place.kind = static_cast<Kind>(kind);
  place.sequence = parts[2];
  place.time = TimePoint(Duration(time));
  if ((place.kind == Kind::record) != is_sequence(place.sequence)) return std::nullopt;
  return place.position() == position ? std::optional(place) : std::nullopt;
}

bool Place::admits(std::string_view its_sequence, std::uint32_t its_row, TimePoint arrived) const {
  if (kind == Kind::instant) return arrived >= time;
  if (kind != Kind::record) return kind == Kind::horizon;
  return std::tuple(its_sequence.size(), its_sequence, its_row) >=
         std::tuple(sequence.size(), std::string_view(sequence), row);
}

}  // namespace streammill::kinesis
