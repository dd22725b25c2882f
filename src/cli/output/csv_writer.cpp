#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/csv_cells.h"
#include "cli/output/table_writer.h"
#include "codec/json/encoder.h"
#include "codec/json/scanner.h"

namespace streammill::cli {
namespace {

bool is_printable_ascii(char letter) { return letter >= ' ' && letter <= '~'; }

/// Semicolons and tabs separate cells in some spreadsheets, which would expose what follows them.
bool breaks_cell(char letter) {
  return letter == ',' || letter == '"' || letter == '\n' || letter == '\r' || letter == ';' ||
         letter == '\t';
}

std::string with_controls_escaped(std::string_view cell) {
  std::string text;
  std::size_t start = 0;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] == '\n' || cell[at] == '\t' || cell.substr(at).starts_with("\r\n")) {
      text += printable(cell.substr(start, at - start)) + cell[at];
      start = at + 1;
    }
  }
  return text + printable(cell.substr(start));
}

class CsvWriter final : public TableWriter {
 public:
  CsvWriter(const arrow::Schema& schema, CsvGuards guards, Sink sink)
      : guards_(guards), buffer_(std::move(sink)) {
    for (int i = 0; i < schema.num_fields(); ++i) {
      if (i > 0) buffer_.text().push(',');
      append_cell(schema.field(i)->name(), true);
    }
    buffer_.text().push('\n');
  }

  void write(const arrow::RecordBatch& batch) override {
    std::vector<Column> columns;
    for (int i = 0; i < batch.num_columns(); ++i) {
      const arrow::Field& field = *batch.schema()->field(i);
      columns.push_back({.values = JsonEncoder::of_column(field, batch.column(i)),
                         .is_json = holds_json_text(field)});
    }
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      append_row(columns, row);
      buffer_.flush_if_full();
    }
    buffer_.flush();
  }

  void finish() override { buffer_.flush(); }

 private:
  struct Column {
    std::unique_ptr<JsonEncoder> values;
    bool is_json = false;
  };

  void append_row(const std::vector<Column>& columns, std::int64_t row) {
    for (const Column& column : columns) {
      if (&column != columns.data()) buffer_.text().push(',');
      cell_.truncate(0);
      if (!column.values->append_text(row, cell_)) {
        if (columns.size() == 1) append_cell("", true);  // Readers skip an empty line.
      } else if (column.is_json && cell_.view().starts_with('"')) {
        append_cell(JsonScanner(cell_.view()).read_string(), true);
      } else {
        append_cell(cell_.view(), !column.is_json && column.values->bytes(row).has_value());
      }
    }
    buffer_.text().push('\n');
  }

  void append_cell(std::string_view cell, bool is_string) {
    std::string escaped;
    if (guards_.controls && !std::ranges::all_of(cell, is_printable_ascii)) {
      escaped = with_controls_escaped(cell);
      cell = escaped;
    }
    // Quotes tell the strings "", "7" and "true" from a null, a number and a boolean.
    const bool quoted = std::ranges::any_of(cell, breaks_cell) ||
                        (is_string && (cell.empty() || cell == "NaN" || is_json_number(cell) ||
                                       is_boolean_cell(cell)));
    Bytes& out = buffer_.text();
    if (quoted) out.push('"');
    if (guards_.formulas && resembles_formula(cell)) out.push('\'');
    for (std::size_t quote = 0; (quote = cell.find('"')) != std::string_view::npos;) {
      out.append(cell.substr(0, quote + 1));
      out.push('"');
      cell.remove_prefix(quote + 1);
    }
    out.append(cell);
    if (quoted) out.push('"');
  }

  CsvGuards guards_;
  TextBuffer buffer_;
  Bytes cell_ = Bytes::unlimited();
};

}  // namespace

std::unique_ptr<TableWriter> make_csv_writer(const arrow::Schema& schema, CsvGuards guards,
                                             Sink sink) {
  return std::make_unique<CsvWriter>(schema, guards, std::move(sink));
}

}  // namespace streammill::cli
