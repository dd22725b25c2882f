#include "cli/input/csv_column.h"

#include <algorithm>
#include <array>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/csv_cells.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"

namespace streammill::cli {
namespace {

/// What stands for a missing number or boolean. Among text, these are text.
bool means_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 12> words{"NA",  "N/A", "n/a",  "#N/A", "NULL", "null",
                                                   "NaN", "nan", "None", "<NA>", "\\N",  "-"};
  return std::ranges::find(words, cell) != words.end();
}

bool take(std::string_view& text, std::string_view start) {
  const bool found = text.starts_with(start);
  if (found) text.remove_prefix(start.size());
  return found;
}

/// Moves the groups after a number's first digits, as in 1,234,567, to `number`.
bool take_thousands(std::string_view& text, char mark, std::string& number) {
  // Among them are the no-break spaces. A plain one counts only before decimals, since phone
  // numbers are grouped with it too.
  const std::array<std::string_view, 6> separators{
      mark == '.' ? "," : ".", "\u00a0", "\u202f", "'", "’", " "};
  for (const std::string_view separator : separators) {
    if (!text.starts_with(separator)) continue;
    while (take(text, separator)) {
      const std::string_view group = take_digits(text);
      if (group.size() != 3) return false;
      number += group;
    }
    return separator != " " || text.starts_with(mark);
  }
  return true;
}

bool is_code(std::string_view cell) {
  return (take(cell, "+") || take(cell, "0")) && !take_digits(cell).empty() && cell.empty();
}

bool is_signed_amount(std::string_view cell) {
  take(cell, "-");
  for (const std::string_view sign : {"$", "€", "£", "¥", "₹", "%"}) {
    if (cell.ends_with(sign)) {
      cell.remove_suffix(sign.size());
    } else if (!take(cell, sign)) {
      continue;
    }
    return to_json_number(trim(cell), '.') || to_json_number(trim(cell), ',');
  }
  return false;
}

}  // namespace

std::optional<std::string> to_json_number(std::string_view cell, char mark) {
  std::string number = take(cell, "-") || take(cell, "−") ? "-" : "";
  const std::string_view whole = take_digits(cell);
  if (whole.empty() && !cell.starts_with(mark)) return std::nullopt;
  number += whole.empty() ? "0" : whole;
  if (whole.size() <= 3 && !take_thousands(cell, mark, number)) return std::nullopt;
  const bool has_fraction = take(cell, {&mark, 1});
  if (has_fraction) number += '.';
  number += take_digits(cell);
  // An exponent needs a fraction or a sign, since 12e345 is likelier to be a code.
  const bool is_exponent = (cell.starts_with('e') || cell.starts_with('E')) &&
                           (has_fraction || cell.find_first_of("+-") == 1);
  if (!cell.empty() && !is_exponent) return std::nullopt;
  number += cell;
  if (!is_json_number(number)) return std::nullopt;
  return number;
}

void CsvColumn::observe(std::string_view cell, std::int64_t line) {
  cell = trim(cell);
  if (cell.empty()) return;
  if (means_missing(cell)) {
    ++missing_;
    return;
  }
  ++values_;
  if (is_boolean_cell(cell)) ++booleans_;
  const auto with_point = to_json_number(cell, '.');
  const auto with_comma = to_json_number(cell, ',');
  if (with_point) ++point_numbers_;
  if (with_comma) ++comma_numbers_;
  if (!with_point && is_code(cell)) ++codes_;
  if (!with_point && signed_amounts_ == values_ - 1 && is_signed_amount(cell)) ++signed_amounts_;
  const auto keep_first = [&](bool applies, std::optional<CellSample>& sample) {
    if (applies && !sample) sample = {.line = line, .text = std::string(cell)};
  };
  keep_first(!with_point, first_not_point_);
  keep_first(!with_comma, first_not_comma_);
  keep_first(with_point && with_comma && with_point != with_comma, first_ambiguous_);
}

std::optional<char> CsvColumn::evident_mark() const {
  if (first_not_point_.has_value() == first_not_comma_.has_value()) return std::nullopt;
  return first_not_point_ ? ',' : '.';
}

std::optional<CellSample> CsvColumn::ambiguity() const {
  return first_not_point_ || first_not_comma_ ? std::nullopt : first_ambiguous_;
}

void CsvColumn::settle(char mark, bool forced) {
  if (values_ == 0) return;
  is_boolean_ = booleans_ == values_;
  if (!forced) mark = evident_mark().value_or(mark);
  if ((mark == '.' ? point_numbers_ : comma_numbers_) == values_) mark_ = mark;
}

std::optional<CellSample> CsvColumn::misfit() const {
  if (mark_ || codes_ > 0 || 2 * std::max(point_numbers_, comma_numbers_) <= values_)
    return std::nullopt;
  if (!first_not_point_ || !first_not_comma_) {
    return first_not_point_ ? first_not_point_ : first_not_comma_;
  }
  return point_numbers_ >= comma_numbers_ ? first_not_point_ : first_not_comma_;
}

std::optional<CellSample> CsvColumn::signed_amount() const {
  return signed_amounts_ == values_ ? first_not_point_ : std::nullopt;
}

void CsvColumn::append_json(std::string_view cell, Bytes& out) const {
  const std::string_view value = trim(cell);
  if (cell.empty() || ((mark_ || is_boolean_) && (value.empty() || means_missing(value)))) {
    out.append("null");
  } else if (mark_) {
    out.append(to_json_number(value, *mark_).value());
  } else if (is_boolean_) {
    out.append(lower_case(value));
  } else {
    forms::append_json_string(cell, out);
  }
}

}  // namespace streammill::cli
