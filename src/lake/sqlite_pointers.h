#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "lake/pointer_catalog.h"

namespace streammill::lake {

/// Pointers in the tables that pyiceberg's SqlCatalog and Iceberg's JdbcCatalog keep. The file is
/// made with the first table, and is open only during a call.
std::shared_ptr<Pointers> sqlite_pointers(std::filesystem::path file, std::string catalog_name);

}  // namespace streammill::lake
