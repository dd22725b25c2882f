#include "cli/csv_cells.h"

#include <algorithm>
#include <array>

#include "codec/json/scanner.h"

namespace streammill::cli {

bool resembles_formula(std::string_view cell) {
  if (is_json_number(cell)) return false;
  cell.remove_prefix(std::min(cell.find_first_not_of('\''), cell.size()));
  if (cell.starts_with('\t') || cell.starts_with('\r')) return true;
  cell.remove_prefix(std::min(cell.find_first_not_of(" \t\r\n"), cell.size()));
  constexpr std::array<std::string_view, 8> signs{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  return std::ranges::any_of(signs, [cell](auto sign) { return cell.starts_with(sign); });
}

bool is_boolean_cell(std::string_view cell) {
  constexpr std::array<std::string_view, 6> words{"true",  "True",  "TRUE",
                                                  "false", "False", "FALSE"};
  return std::ranges::find(words, cell) != words.end();
}

}  // namespace streammill::cli
