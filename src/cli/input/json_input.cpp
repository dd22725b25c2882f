#include "base/text.h"
#include "cli/input/input.h"
#include "cli/input/row_collector.h"
#include "codec/json/scanner.h"

namespace streammill::cli {
namespace {

class JsonReader {
 public:
  JsonReader(const InputText& file, const EncodeOptions& options)
      : file_(&file), scanner_(file.text), rows_(options, file.budget), value_(file.budget) {}

  Input read() {
    try {
      while (!scanner_.at_end()) read_rows();
    } catch (const JsonSyntaxError& error) {
      // A row that was cut short shows only where the next begins.
      const std::int64_t row_line = line_;
      const bool is_earlier = line_at(error.position()) > row_line && in_row_;
      file_->refuse(line_,
                    fmt("{}{}. Each row must be a whole JSON object.", error.what(),
                        is_earlier ? fmt(", in the row that begins on line {}", row_line) : ""));
    }
    return rows_.finish();
  }

 private:
  void read_rows() {
    if (!scanner_.take('[')) {
      read_row();
      return;
    }
    for (bool first = true; !scanner_.take(']'); first = false) {
      if (!first) scanner_.expect(',', "a comma or ]");
      read_row();
    }
  }

  void read_row() {
    scanner_.expect('{', "{");
    in_row_ = true;
    const std::int64_t line = line_at(scanner_.position());
    for (bool first = true; !scanner_.take('}'); first = false) {
      if (!first) scanner_.expect(',', "a comma or }");
      const std::string name = scanner_.read_string();
      scanner_.expect(':', "a colon");
      value_.truncate(0);
      scanner_.copy_value(value_);
      try {
        rows_.add_field(name, value_.view());
      } catch (const JsonSyntaxError& error) {
        throw JsonSyntaxError(error.what(), scanner_.position());
      }
    }
    rows_.end_row(line);
    in_row_ = false;
  }

  /// Positions only grow.
  std::int64_t line_at(std::size_t position) {
    line_ += count_line_ends(file_->text.substr(counted_to_, position - counted_to_));
    counted_to_ = position;
    return line_;
  }

  const InputText* file_;
  JsonScanner scanner_;
  RowCollector rows_;
  Bytes value_;
  bool in_row_ = false;
  std::int64_t line_ = 1;
  std::size_t counted_to_ = 0;
};

}  // namespace

Input read_json(const InputText& file, const EncodeOptions& options) {
  return JsonReader(file, options).read();
}

}  // namespace streammill::cli
