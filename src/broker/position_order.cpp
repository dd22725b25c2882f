#include "broker/position_order.h"

#include "broker/kinesis/place.h"

namespace streammill {

bool precedes(const Position& left, const Position& right) {
  using kinesis::Place;
  const std::optional<Place> first = Place::from(left);
  const std::optional<Place> second = Place::from(right);
  if (!first || !second) return left < right;
  const auto is_dated = [](const Place& place) {
    return place.kind == Place::Kind::record || place.kind == Place::Kind::instant;
  };
  const bool by_time =
      is_dated(*first) && is_dated(*second) &&
      (first->kind == Place::Kind::instant || second->kind == Place::Kind::instant);
  if (!by_time) return left < right;
  // An instant is before the records that arrived at it.
  return first->time == second->time ? second->kind == Place::Kind::record
                                     : first->time < second->time;
}

void advance(Positions& furthest, const Positions& other) {
  for (const auto& [id, position] : other) {
    Position& known = furthest[id];
    if (precedes(known, position)) known = position;
  }
}

}  // namespace streammill
