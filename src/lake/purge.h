#pragma once

#include <cstdint>

#include "lake/table.h"

namespace streammill::lake {

/// Drops the table, then removes the files under its location that its metadata leads to. Other
/// files stay, as another table may share the folder. Returns how many it removed. With
/// gc.enabled=false, which says that the files are shared, it removes none.
std::int64_t purge(Table& table, Call& call);

}  // namespace streammill::lake
