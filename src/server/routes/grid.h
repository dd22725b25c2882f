#pragma once

#include <cstdint>
#include <span>

#include "server/routes/saved.h"

namespace streammill::server {

constexpr std::int64_t grid_columns = 12;

/// `x`, `y`, `width` and `height`, each optional unless `whole`.
Schema::Fields place_fields(bool whole);
/// Takes those of them that `place` has.
void move_panel(Panel& panel, const Json& place);
/// The first row below them all.
std::int64_t bottom_of(std::span<const Panel> panels);
/// Throws invalid_argument if one leaves the grid or covers another.
void check_layout(std::span<const Panel> panels);

}  // namespace streammill::server
