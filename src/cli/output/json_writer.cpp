#include <arrow/record_batch.h>

#include "cli/output/table_writer.h"
#include "codec/json/encoder.h"

namespace streammill::cli {
namespace {

/// What stands around the rows.
struct Punctuation {
  std::string_view before_first;
  std::string_view before_others;
  std::string_view after_each;
  std::string_view after_last;
  std::string_view without_rows;
};

class JsonWriter final : public TableWriter {
 public:
  JsonWriter(const Punctuation& punctuation, Sink sink)
      : punctuation_(punctuation), buffer_(std::move(sink)) {}

  void write(const arrow::RecordBatch& batch) override {
    const auto rows = JsonEncoder::of_rows(batch);
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      buffer_.text().append(has_rows_ ? punctuation_.before_others : punctuation_.before_first);
      has_rows_ = true;
      rows->append_json(row, buffer_.text());
      buffer_.text().append(punctuation_.after_each);
      buffer_.flush_if_full();
    }
    buffer_.flush();
  }

  void finish() override {
    buffer_.text().append(has_rows_ ? punctuation_.after_last : punctuation_.without_rows);
    buffer_.flush();
  }

 private:
  Punctuation punctuation_;
  TextBuffer buffer_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<TableWriter> make_json_lines_writer(Sink sink) {
  return std::make_unique<JsonWriter>(Punctuation{.after_each = "\n"}, std::move(sink));
}

std::unique_ptr<TableWriter> make_json_array_writer(Sink sink) {
  return std::make_unique<JsonWriter>(Punctuation{.before_first = "[\n",
                                                  .before_others = ",\n",
                                                  .after_last = "\n]\n",
                                                  .without_rows = "[]\n"},
                                      std::move(sink));
}

}  // namespace streammill::cli
