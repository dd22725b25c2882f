#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string_view>

#include "base/bytes.h"
#include "base/memory.h"

namespace streammill::cli {

/// Takes the bytes that a writer makes, and throws if it cannot.
using Sink = std::function<void(std::string_view)>;

/// Writes batches of one schema in one format, holding little between them.
class TableWriter {
 public:
  TableWriter() = default;
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  TableWriter(TableWriter&&) = delete;
  TableWriter& operator=(TableWriter&&) = delete;
  virtual ~TableWriter() = default;

  virtual void write(const arrow::RecordBatch& batch) = 0;

  /// Adds what marks the output as whole. Destroying the writer never does.
  virtual void finish() = 0;

  /// Writes each batch, then finishes.
  void write_all(arrow::RecordBatchReader& batches);
};

/// Gathers text, and hands it to a sink in pieces of a useful size.
class TextBuffer {
 public:
  explicit TextBuffer(Sink sink) : sink_(std::move(sink)) {}

  Bytes& text() { return text_; }
  void flush() {
    sink_(text_.view());
    text_.truncate(0);
  }
  void flush_if_full() {
    if (text_.size() >= 256 * kibibyte) flush();
  }

 private:
  Sink sink_;
  Bytes text_ = Bytes::unlimited();
};

std::unique_ptr<TableWriter> make_json_lines_writer(Sink sink);
std::unique_ptr<TableWriter> make_json_array_writer(Sink sink);

struct CsvGuards {
  /// Put an apostrophe before a cell that a spreadsheet would run.
  bool formulas = true;
  /// Escape control characters other than tabs and line ends.
  bool controls = true;
};
std::unique_ptr<TableWriter> make_csv_writer(const arrow::Schema& schema, CsvGuards guards,
                                             Sink sink);

std::unique_ptr<TableWriter> make_parquet_writer(const std::shared_ptr<arrow::Schema>& schema,
                                                 Sink sink);

/// For people. Fits `width` terminal columns, or cuts nothing if that is 0.
std::unique_ptr<TableWriter> make_text_table_writer(const arrow::Schema& schema, std::size_t width,
                                                    Sink sink);

}  // namespace streammill::cli
