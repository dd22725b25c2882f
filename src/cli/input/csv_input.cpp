#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/csv_cells.h"
#include "cli/input/csv_column.h"
#include "cli/input/csv_header.h"
#include "cli/input/input.h"
#include "cli/input/row_collector.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"
#include "schema/names.h"

namespace streammill::cli {
namespace {

std::string_view without_formula_guard(std::string_view cell) {
  return cell.substr(cell.starts_with('\'') && resembles_formula(cell) ? 1 : 0);
}

/// In what `streammill read` wrote, each cell shows its own type.
void append_exported_cell(const CsvCell& cell, bool may_be_nested, Bytes& out) {
  const std::string_view text = without_formula_guard(cell.text);
  if (!cell.quoted && (text.empty() || text == "NaN")) {
    out.append("null");
  } else if (!cell.quoted && (is_json_number(text) || is_boolean_cell(text))) {
    out.append(is_json_number(text) ? std::string(text) : lower_case(text));
  } else if (may_be_nested && (text.starts_with('{') || text.starts_with('['))) {
    append_json_text(text, out);
  } else {
    forms::append_json_string(text, out);
  }
}

bool is_totals_row(const CsvRecord& record) {
  const std::string label = lower_case(trim(record.cells.front().text));
  return label == "total" || label == "totals" || label == "total:" || label == "grand total";
}

/// As in 14A or "unknown", rather than a number in disguise such as (3.75) or #DIV/0!.
bool is_word(std::string_view cell) {
  return !cell.starts_with('#') &&
         lower_case(cell).find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos;
}

class CsvReader {
 public:
  CsvReader(const InputText& file, const InputOptions& options)
      : file_(&file), options_(&options), header_(find_header(file, options.csv)) {}

  Input read() {
    name_columns();
    survey();
    if (!is_export_) settle_types();
    RowCollector rows(options_->encode, file_->budget);
    Bytes json(file_->budget);
    for_each_row([&](const CsvRecord& record) {
      for (std::size_t i = 0; i < names_.size(); ++i) {
        if (names_[i].empty()) continue;
        json.truncate(0);
        append_cell(i, record.cells[i], json);
        rows.add_field(names_[i], json.view());
      }
      rows.end_row(record.line);
    });
    Input input = rows.finish();
    input.encode.untyped_cells = true;
    input.warnings = std::move(warnings_);
    return input;
  }

 private:
  void warn(std::int64_t line, std::string_view text) {
    warnings_.push_back(fmt("{}, line {}: {}", file_->name, line, text));
  }

  void name_columns() {
    const CsvRecord& header = header_.record;
    check_quotes(header);
    if (!header_.skipped_lines.empty() && !options_->csv.header_line) {
      warn(header.line, fmt("took this for the header, and skipped {} above it.",
                            counted(std::ssize(header_.skipped_lines), "line")));
    }
    const auto cells = std::span(header.cells).first(header.extent());
    is_export_ = header_.body.delimiter() == ',' && cells.front().text == meta::topic;
    // As in "id, name, amount".
    is_spaced_ = std::ranges::any_of(cells, [this](const CsvCell& cell) {
      return !is_export_ && !cell.quoted && trim(cell.text) != cell.text;
    });
    std::set<std::string> seen;
    for (const CsvCell& cell : cells) {
      const std::string& name =
          names_.emplace_back(is_export_ ? without_formula_guard(cell.text) : trim(cell.text));
      if (!name.empty() && !seen.insert(name).second) {
        file_->refuse(header.line, fmt("two columns are named {}. Rename one.", in_quotes(name)));
      }
    }
    for (const std::string& name : options_->csv.text_columns) {
      if (seen.contains(name)) continue;
      file_->refuse(header.line, fmt("there is no column {} to keep as text.{}", in_quotes(name),
                                     did_you_mean(name, names_)));
    }
    columns_.resize(names_.size());
  }

  void check_quotes(const CsvRecord& record) const {
    if (record.fault.empty()) return;
    file_->refuse(record.line,
                  fmt("{}. Inside a quoted cell, a quote is written twice.", record.fault));
  }

  [[nodiscard]] bool repeats_header(const CsvRecord& record) const {
    return names_.size() > 1 && !is_export_ &&
           std::ranges::equal(record.cells, header_.record.cells, {}, &CsvCell::text,
                              &CsvCell::text);
  }

  template <class Visit>
  void for_each_row(const Visit& visit) {
    CsvRecords records = header_.body;
    for (CsvRecord record; records.next(record);) {
      check_quotes(record);
      // One empty cell in quotes is how a row of one null is told from a blank line.
      const bool is_lone_null =
          record.cells.size() == 1 && names_.size() == 1 && record.cells[0].quoted;
      if (record.extent() == 0 && !is_lone_null) continue;
      if (record.cells.size() < names_.size() || record.extent() > names_.size()) {
        file_->refuse(
            record.line,
            fmt("it has {}, but the header on line {} names {}. Correct the line, or "
                "give --header-line or --delimiter.",
                counted(std::ssize(record.cells), "cell"), header_.record.line, names_.size()));
      }
      if (repeats_header(record)) {
        repeated_header_line_ = repeated_header_line_.value_or(record.line);
      } else {
        visit(record);
      }
    }
  }

  void survey() {
    if (is_export_) return;
    std::int64_t rows = 0;
    std::optional<std::int64_t> totals_line;
    // pandas and R save their row numbers in a first column without a name.
    bool counts_from_0 = true;
    bool counts_from_1 = true;
    for_each_row([&](const CsvRecord& record) {
      for (std::size_t i = 0; i < names_.size(); ++i) {
        columns_[i].observe(record.cells[i].text, record.line);
      }
      counts_from_0 = counts_from_0 && record.cells[0].text == std::to_string(rows);
      counts_from_1 = counts_from_1 && record.cells[0].text == std::to_string(rows + 1);
      totals_line = is_totals_row(record) ? std::optional(record.line) : std::nullopt;
      if (rows++ == 0) first_row_line_ = record.line;
    });
    if (repeated_header_line_) {
      warn(*repeated_header_line_, "skipped this and any other repeat of the header.");
    }
    if (totals_line && rows > 1 && names_.size() > 1 && !stays_text(0)) {
      file_->refuse(
          *totals_line,
          fmt("this looks like a row of totals. Delete it, or if it is data, add --text {}.",
              in_quotes(names_[0])));
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!names_[i].empty() || columns_[i].is_empty()) continue;
      if (i > 0 || (!counts_from_0 && !counts_from_1)) {
        file_->refuse(header_.record.line,
                      fmt("column {} has values but no name. Give it one.", i + 1));
      }
      warn(header_.record.line, "left out the first column, which only numbers the rows.");
    }
  }

  [[nodiscard]] bool stays_text(std::size_t column) const {
    return std::ranges::count(options_->csv.text_columns, names_[column]) > 0 ||
           names_[column].starts_with(meta::prefix);
  }

  [[nodiscard]] char decimal_mark() const {
    if (options_->csv.decimal_mark) return *options_->csv.decimal_mark;
    std::set<char> evident;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (const auto mark = columns_[i].evident_mark(); mark && !stays_text(i))
        evident.insert(*mark);
    }
    if (evident.size() == 1) return *evident.begin();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const auto cell = columns_[i].ambiguity();
      if (!cell || stays_text(i)) continue;
      // Where commas separate cells, 1.234 has always been a fraction.
      const bool is_usual = header_.body.delimiter() != ';' && evident.empty() &&
                            cell->text.find(',') == std::string::npos;
      if (is_usual) continue;
      file_->refuse(cell->line, fmt("{} in column {} could be {} or {}. Say which mark comes "
                                    "before decimals: --decimal . or --decimal ,",
                                    in_quotes(cell->text), in_quotes(names_[i]),
                                    to_json_number(cell->text, '.').value(),
                                    to_json_number(cell->text, ',').value()));
    }
    return '.';
  }

  void settle_types() {
    const char mark = decimal_mark();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (stays_text(i)) continue;
      columns_[i].settle(mark, options_->csv.decimal_mark.has_value());
      const bool named_by_number = to_json_number(names_[i], '.') || to_json_number(names_[i], ',');
      if (named_by_number && !options_->csv.header_line) {
        file_->refuse(header_.record.line,
                      fmt("{} looks like a value, not a column's name. Add a header, or confirm "
                          "this one with --header-line {}.",
                          in_quotes(names_[i]), header_.record.line));
      }
    }
    report_text_among_numbers();
  }

  void report_text_among_numbers() {
    int in_first_row = 0;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (stays_text(i)) continue;
      const auto misfit = columns_[i].misfit();
      const auto cell = misfit ? misfit : columns_[i].signed_amount();
      if (!cell) continue;
      if (misfit && misfit->line == first_row_line_ && ++in_first_row > 1) {
        file_->refuse(cell->line,
                      "this looks like units or a second header, above numbers. Delete it, or name "
                      "those columns in --text.");
      }
      if (misfit && !is_word(misfit->text)) {
        file_->refuse(cell->line, fmt("{} is not a plain number, like the rest of its column. "
                                      "Correct it, or add --text {} to send them all as text.",
                                      in_quotes(cell->text), in_quotes(names_[i])));
      }
      warn(cell->line, fmt("{} is not a plain number, so all of column {} is sent as text.",
                           in_quotes(cell->text), in_quotes(names_[i])));
    }
  }

  void append_cell(std::size_t column, const CsvCell& cell, Bytes& out) const {
    if (is_export_) {
      // A key or an undecoded value that looks like JSON must keep its very bytes.
      const bool is_verbatim = stays_text(column);
      append_exported_cell(
          {.text = cell.text, .quoted = cell.quoted || (is_verbatim && !cell.text.empty())},
          !is_verbatim, out);
    } else {
      columns_[column].append_json(is_spaced_ && !cell.quoted ? trim(cell.text) : cell.text, out);
    }
  }

  const InputText* file_;
  const InputOptions* options_;
  CsvHeader header_;
  std::vector<std::string> names_;
  std::vector<CsvColumn> columns_;
  std::vector<std::string> warnings_;
  std::int64_t first_row_line_ = 0;
  std::optional<std::int64_t> repeated_header_line_;
  bool is_export_ = false;
  bool is_spaced_ = false;
};

}  // namespace

Input read_csv(const InputText& file, const InputOptions& options) {
  return CsvReader(file, options).read();
}

}  // namespace streammill::cli
