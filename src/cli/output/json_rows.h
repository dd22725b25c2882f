#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace streammill::cli {

/// A list of objects as a table: `columns`, then any other names that they use. A column of
/// integers, of booleans or of strings has that type, and any other is JSON text.
std::shared_ptr<arrow::Table> table_of(const nlohmann::ordered_json& rows,
                                       std::vector<std::string> columns);

}  // namespace streammill::cli
