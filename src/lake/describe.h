#pragma once

#include <nlohmann/json_fwd.hpp>

#include "lake/table.h"

namespace streammill::lake {

/// An object for each version that the table keeps, oldest first. Reads no file.
nlohmann::ordered_json describe_versions(const Table& table);

/// Its columns, partitioning, key, size, checkpoints and versions. `rows` is null where equality
/// deletes hide it.
nlohmann::ordered_json describe(Table& table, Call& call);

}  // namespace streammill::lake
