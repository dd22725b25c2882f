#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/output/column_layout.h"
#include "cli/output/table_writer.h"
#include "cli/text_width.h"
#include "codec/json/encoder.h"
#include "codec/json/scanner.h"

namespace streammill::cli {
namespace {

/// Each page is measured for itself, which bounds what a long stream holds.
constexpr std::size_t rows_a_page = 10'000;
/// Without a width nothing is cut, but one huge cell must not pad every other row to its size.
constexpr std::size_t widest_padding = 200;
constexpr std::size_t most_names_listed = 12;

struct Column {
  std::string name;
  bool is_number = false;
  bool is_time = false;
  std::vector<std::string> cells;
  bool was_left_out = false;
};

/// `text` within `width`, ending in an ellipsis that never falls inside a number.
std::string shortened(std::string_view text, std::size_t width) {
  constexpr std::string_view in_number = "0123456789.eE+-";
  std::string_view kept = start_within(text, width - 1);
  const std::size_t before = kept.find_last_not_of(in_number) + 1;
  const bool splits_run = in_number.find(text[kept.size()]) != std::string_view::npos;
  const std::string_view run =
      text.substr(before, text.find_first_not_of(in_number, before) - before);
  if (splits_run && is_json_number(run)) kept = kept.substr(0, before);
  return fmt("{}…", kept);
}

ColumnNeeds needs_of(const Column& column) {
  ColumnNeeds needs{.name = column.name, .full_width = text_width(column.name)};
  for (const std::string& cell : column.cells) {
    const std::size_t width = text_width(cell);
    needs.full_width = std::max(needs.full_width, width);
    if (column.is_number || column.is_time) needs.uncut_width = std::max(needs.uncut_width, width);
  }
  return needs;
}

class TextTableWriter final : public TableWriter {
 public:
  TextTableWriter(const arrow::Schema& schema, std::size_t width, Sink sink)
      : width_(width), buffer_(std::move(sink)) {
    for (const auto& field : schema.fields()) {
      const arrow::Type::type kind = field->type()->id();
      columns_.push_back({.name = printable(field->name()),
                          .is_number = arrow::is_numeric(kind) || arrow::is_decimal(kind),
                          .is_time = arrow::is_temporal(kind)});
    }
  }

  void write(const arrow::RecordBatch& batch) override {
    std::vector<std::unique_ptr<JsonEncoder>> values;
    values.reserve(columns_.size());
    for (int i = 0; i < batch.num_columns(); ++i) {
      values.push_back(JsonEncoder::of_column(*batch.schema()->field(i), batch.column(i)));
    }
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      if (page_rows_ == rows_a_page) write_page();
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        columns_[i].cells.push_back(cell_of(*values[i], row));
      }
      ++page_rows_;
      ++rows_;
    }
  }

  void finish() override {
    write_page();
    const std::string text = summary();
    buffer_.text().append("\n" + (width_ == 0 ? text + "\n" : wrapped(text, 0, width_)));
    buffer_.flush();
  }

 private:
  std::string cell_of(const JsonEncoder& values, std::int64_t row) {
    cell_.truncate(0);
    if (!values.append_text(row, cell_)) return "null";
    // What lies far past the edge is never shown, and may be megabytes.
    const std::size_t needed = width_ == 0 ? cell_.size() : (16 * width_) + 256;
    return printable(cell_.view().substr(0, needed)) + (cell_.size() > needed ? "…" : "");
  }

  [[nodiscard]] std::vector<std::size_t> page_widths() const {
    std::vector<ColumnNeeds> needs(columns_.size());
    std::ranges::transform(columns_, needs.begin(), needs_of);
    if (width_ > 0) return lay_out(needs, width_);
    std::vector<std::size_t> widths(needs.size());
    std::ranges::transform(needs, widths.begin(), [](const ColumnNeeds& column) {
      return std::clamp<std::size_t>(column.full_width, 1, widest_padding);
    });
    return widths;
  }

  void write_page() {
    const std::vector<std::size_t> widths = page_widths();
    if (widths != last_widths_) {
      if (!last_widths_.empty()) buffer_.text().push('\n');
      write_line(widths, [&](std::size_t i) { return columns_[i].name; });
      write_line(widths, [&](std::size_t i) { return std::string(widths[i], '-'); });
      last_widths_ = widths;
    }
    for (std::size_t row = 0; row < page_rows_; ++row) {
      write_line(widths, [&](std::size_t i) { return std::move(columns_[i].cells[row]); });
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].cells.clear();
      if (widths[i] == 0) columns_[i].was_left_out = true;
    }
    page_rows_ = 0;
  }

  template <class CellOf>
  void write_line(const std::vector<std::size_t>& widths, const CellOf& cell_of) {
    std::size_t blanks = 0;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      std::string cell = cell_of(i);
      if (width_ > 0 && text_width(cell) > widths[i]) {
        cell = shortened(cell, widths[i]);
        was_cut_ = true;
      }
      const std::size_t padding = widths[i] - std::min(widths[i], text_width(cell));
      buffer_.text().fill(blanks + (columns_[i].is_number ? padding : 0), ' ');
      buffer_.text().append(cell);
      blanks = column_gap + (columns_[i].is_number ? 0 : padding);
    }
    buffer_.text().push('\n');
    buffer_.flush_if_full();
  }

  [[nodiscard]] std::string summary() const {
    std::vector<std::string> left_out;
    for (const Column& column : columns_) {
      if (column.was_left_out) left_out.push_back(column.name);
    }
    std::string text = counted(rows_, "row") + ".";
    if (left_out.size() > most_names_listed) {
      const std::size_t others = left_out.size() - most_names_listed;
      left_out.resize(most_names_listed);
      left_out.push_back(fmt("and {} more", others));
    }
    if (!left_out.empty()) text += fmt(" No room for {}.", join(left_out, ", "));
    if (was_cut_) text += " Text that ends in … is cut.";
    if (was_cut_ || !left_out.empty()) text += " --output jsonl shows everything.";
    return text;
  }

  std::size_t width_;
  TextBuffer buffer_;
  std::vector<Column> columns_;
  std::vector<std::size_t> last_widths_;
  Bytes cell_ = Bytes::unlimited();
  std::size_t page_rows_ = 0;
  std::int64_t rows_ = 0;
  bool was_cut_ = false;
};

}  // namespace

std::unique_ptr<TableWriter> make_text_table_writer(const arrow::Schema& schema, std::size_t width,
                                                    Sink sink) {
  return std::make_unique<TextTableWriter>(schema, width, std::move(sink));
}

}  // namespace streammill::cli
