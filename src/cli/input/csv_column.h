#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/memory.h"

namespace streammill::cli {

/// A cell that an error or a warning points to.
struct CellSample {
  std::int64_t line = 0;
  std::string text;
};

/// Learns from all of a column's cells whether they are numbers, booleans or text.
class CsvColumn {
 public:
  void observe(std::string_view cell, std::int64_t line);

  /// '.' or ',' if its cells are numbers with that decimal mark alone.
  [[nodiscard]] std::optional<char> evident_mark() const;
  /// A cell such as 1,234, if all are numbers with either mark and some change with it.
  [[nodiscard]] std::optional<CellSample> ambiguity() const;

  /// Fixes the type. `mark` is the file's decimal mark; a column may show another unless `forced`.
  void settle(char mark, bool forced);

  [[nodiscard]] bool is_numeric() const { return mark_.has_value(); }
  [[nodiscard]] bool is_empty() const { return values_ == 0 && missing_ == 0; }
  /// The first cell that kept a column of mostly numbers from being numeric, unless a leading
  /// zero or plus shows that it holds codes.
  [[nodiscard]] std::optional<CellSample> misfit() const;

  /// The first cell, if all are numbers with a currency or per cent sign.
  [[nodiscard]] std::optional<CellSample> signed_amount() const;

  /// Text until settle() says otherwise.
  void append_json(std::string_view cell, Bytes& out) const;

 private:
  std::int64_t values_ = 0;
  std::int64_t missing_ = 0;
  std::int64_t booleans_ = 0;
  std::int64_t codes_ = 0;
  std::int64_t signed_amounts_ = 0;
  std::int64_t point_numbers_ = 0;
  std::int64_t comma_numbers_ = 0;
  std::optional<CellSample> first_ambiguous_;
  std::optional<CellSample> first_not_point_;
  std::optional<CellSample> first_not_comma_;
  std::optional<char> mark_;
  bool is_boolean_ = false;
};

/// The cell as a JSON number with the same digits, if it is a number with this decimal mark.
/// One with a leading zero or a plus, such as a postcode or a phone number, is not.
std::optional<std::string> to_json_number(std::string_view cell, char mark);

}  // namespace streammill::cli
