#pragma once

#include <string_view>

/// What writing and reading CSV must agree on.
namespace streammill::cli {

/// Whether a spreadsheet would run the cell, once any apostrophes at its start are gone. Counting
/// those lets a reader take off exactly the one that a writer added.
[[nodiscard]] bool resembles_formula(std::string_view cell);

/// true or false, as JSON, Python or a spreadsheet spells it.
[[nodiscard]] bool is_boolean_cell(std::string_view cell);

}  // namespace streammill::cli
