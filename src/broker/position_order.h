#pragma once

#include "message/position.h"

namespace streammill {

/// Whether `left` is before `right`, two stored positions in one partition. Their bytes do not
/// always say: a quiet shard's position is a time, which sorts after the records that follow it.
[[nodiscard]] bool precedes(const Position& left, const Position& right);

/// Makes `furthest` at least as far as `other` in each partition.
void advance(Positions& furthest, const Positions& other);

}  // namespace streammill
