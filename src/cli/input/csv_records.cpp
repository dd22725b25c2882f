#include "cli/input/csv_records.h"

#include "base/text.h"
#include "cli/input/input.h"

namespace streammill::cli {

bool CsvCell::is_blank() const { return trim(text).empty(); }

std::size_t CsvRecord::extent() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].is_blank()) --count;
  return count;
}

bool CsvRecords::next(CsvRecord& record) {
  if (rest_.empty()) return false;
  record.line = line_;
  record.fault = {};
  std::size_t count = 0;
  for (bool more = true; more;) {
    if (count == record.cells.size()) record.cells.emplace_back();
    CsvCell& cell = record.cells[count++];
    const std::size_t start = delimiter_ == ' ' ? 0 : rest_.find_first_not_of(' ');
    cell.quoted = start < rest_.size() && rest_[start] == '"';
    if (cell.quoted) {
      rest_.remove_prefix(start + 1);
      read_quoted(cell, record);
    } else {
      cell.text = take_to_cell_end();
    }
    more = rest_.starts_with(delimiter_);
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  }
  record.cells.resize(count);
  ++line_;
  return true;
}

void CsvRecords::read_quoted(CsvCell& cell, CsvRecord& record) {
  cell.text.clear();
  while (true) {
    const std::size_t quote = rest_.find('"');
    if (quote == std::string_view::npos) {
      record.fault = "a quote opens and is never closed";
      rest_ = {};
      return;
    }
    const bool doubled = rest_.substr(quote + 1).starts_with('"');
    cell.text += rest_.substr(0, quote + (doubled ? 1 : 0));
    rest_.remove_prefix(quote + (doubled ? 2 : 1));
    if (!doubled) break;
  }
  line_ += count_line_ends(cell.text);
  if (!trim(take_to_cell_end()).empty()) record.fault = "a cell goes on after its closing quote";
}

std::string_view CsvRecords::take_to_cell_end() {
  std::size_t size = 0;
  while (size < rest_.size() && rest_[size] != delimiter_ && rest_[size] != '\n' &&
         rest_[size] != '\r') {
    ++size;
  }
  const std::string_view text = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return text;
}

}  // namespace streammill::cli
