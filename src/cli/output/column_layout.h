#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace streammill::cli {

constexpr std::size_t column_gap = 2;

struct ColumnNeeds {
  std::string name;
  /// Of its widest cell or its name.
  std::size_t full_width = 0;
  /// Of its widest cell that may not be cut.
  std::size_t uncut_width = 0;
};

/// Shares out a line: a width for each column, or 0 for one that is left out. The payload is
/// served before the metadata.
std::vector<std::size_t> lay_out(std::span<const ColumnNeeds> columns, std::size_t line_width);

}  // namespace streammill::cli
