#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace streammill::cli {

struct CsvCell {
  std::string text;
  bool quoted = false;

  [[nodiscard]] bool is_blank() const;
};

struct CsvRecord {
  std::int64_t line = 0;
  std::vector<CsvCell> cells;
  /// Why its quotes cannot be trusted, or empty.
  std::string_view fault;

  /// Up to its last cell that is not blank.
  [[nodiscard]] std::size_t extent() const;
};

/// Splits text into records. Arrow's reader will not do: it gives neither line numbers nor which
/// cells were quoted, and accepts a quote that is never closed. A copy goes on from the same place.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  /// False at the end. Reuses the record's memory.
  bool next(CsvRecord& record);

  [[nodiscard]] char delimiter() const { return delimiter_; }

 private:
  void read_quoted(CsvCell& cell, CsvRecord& record);
  std::string_view take_to_cell_end();

  std::string_view rest_;
  char delimiter_;
  std::int64_t line_ = 1;
};

}  // namespace streammill::cli
