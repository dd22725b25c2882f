#include "cli/input/csv_header.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"

namespace streammill::cli {
namespace {

constexpr std::size_t records_sampled = 200;
constexpr std::size_t most_title_records = 30;

/// The commonest number of cells in the first records, and how many have it.
struct Regularity {
  std::size_t records = 0;
  std::size_t cells = 1;

  auto operator<=>(const Regularity&) const = default;
};

Regularity regularity_of(CsvRecords records) {
  std::map<std::size_t, std::size_t> records_by_cells;
  CsvRecord record;
  for (std::size_t i = 0; i < records_sampled && records.next(record); ++i) {
    if (record.extent() > 0 && record.fault.empty()) ++records_by_cells[record.cells.size()];
  }
  Regularity best;
  for (const auto& [cells, count] : records_by_cells) {
    // Titles are lines of one cell, and may outnumber a short table's.
    if (cells > 1 && (count > 1 || records_by_cells.begin()->second == 1)) {
      best = std::max(best, {.records = count, .cells = cells});
    }
  }
  return best;
}

char detect_delimiter(std::string_view text) {
  char delimiter = ',';
  Regularity best;
  // On a tie, commas are the likeliest to be part of the values.
  for (const char candidate : {'\t', ';', ',', '|'}) {
    if (const Regularity found = regularity_of({text, candidate}); found > best) {
      best = found;
      delimiter = candidate;
    }
  }
  return delimiter;
}

/// Of the record that holds the header. A title is a line of one cell, or a few narrow lines with
/// a blank one below. Anything else is left to be the header, and to be refused if it is none.
std::int64_t detect_header_line(const InputText& file, CsvRecords records) {
  const std::size_t width = regularity_of(records).cells;
  std::optional<std::int64_t> first;
  std::optional<std::int64_t> narrow;
  bool after_blank = false;
  CsvRecord record;
  for (std::size_t i = 0; i < most_title_records && records.next(record); ++i) {
    const std::size_t extent = record.extent();
    if (extent == 0) {
      narrow.reset();
      after_blank = first.has_value();
      continue;
    }
    if (width == 1 && first) {
      if (!after_blank || record.cells.front().quoted) break;
      file.refuse(*first,
                  "this could be a title or the header. Say which line is the header "
                  "with --header-line.");
    }
    first = first.value_or(record.line);
    if (extent == 1 || trim(record.cells.front().text).starts_with("# ")) continue;
    if (record.cells.size() >= width && 2 * extent > width) return narrow.value_or(record.line);
    narrow = narrow.value_or(record.line);
  }
  return first.value_or(1);
}

}  // namespace

CsvHeader find_header(const InputText& file, const CsvOptions& options) {
  // Excel's way to name the delimiter.
  const std::string_view first_line = file.text.substr(0, file.text.find_first_of("\r\n"));
  const bool is_named = first_line.size() == 5 && lower_case(first_line).starts_with("sep=");
  const char found = is_named ? first_line.back() : detect_delimiter(file.text);

  CsvHeader header{.body = {file.text, options.delimiter.value_or(found)}};
  if (is_named) header.body.next(header.record);
  const std::int64_t line =
      options.header_line ? *options.header_line : detect_header_line(file, header.body);
  while (header.body.next(header.record) && header.record.line < line) {
    if (header.record.extent() > 0) header.skipped_lines.push_back(header.record.line);
  }
  if (header.record.line != line || header.record.extent() == 0) {
    file.refuse(line, "no header begins here. Say which line it is with --header-line.");
  }
  return header;
}

}  // namespace streammill::cli
