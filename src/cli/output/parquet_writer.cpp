#include <arrow/array/array_base.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include <exception>
#include <string>
#include <utility>

#include "base/arrow_status.h"
#include "cli/output/table_writer.h"
#include "codec/json/encoder.h"

namespace streammill::cli {
namespace {

/// Parquet readers refuse schemas much deeper than this.
constexpr int deepest_nesting = 24;
constexpr std::int64_t rows_a_group = 262'144;

struct Column {
  std::shared_ptr<arrow::Field> field;
  std::shared_ptr<arrow::ArrayData> data;
};

Column as_json_text(const Column& column) {
  const auto array = arrow::MakeArray(column.data);
  const auto values = JsonEncoder::of_column(*column.field, array);
  arrow::LargeStringBuilder builder;
  Bytes text = Bytes::unlimited();
  for (std::int64_t row = 0; row < array->length(); ++row) {
    text.truncate(0);
    values->append_json(row, text);
    check(text.view() == "null" ? builder.AppendNull() : builder.Append(text.view()));
  }
  return {.field = json_text_field(column.field->name(), builder.type()),
          .data = unwrap(builder.Finish())->data()};
}

std::shared_ptr<arrow::DataType> with_children(arrow::Type::type kind,
                                               const arrow::FieldVector& children) {
  if (kind == arrow::Type::STRUCT) return arrow::struct_(children);
  if (kind == arrow::Type::MAP) return std::make_shared<arrow::MapType>(children[0]);
  return kind == arrow::Type::LIST ? arrow::list(children[0]) : arrow::large_list(children[0]);
}

/// The column, with JSON text in place of each part that Parquet has no type for.
Column storable(const Column& column, int depth_left) {
  const arrow::DataType& type = *column.field->type();
  const arrow::Type::type kind = type.id();
  if (arrow::is_union(kind) || arrow::is_interval(kind)) return as_json_text(column);
  if (kind != arrow::Type::STRUCT && !arrow::is_var_length_list(kind)) return column;
  // A map's entries are no level of their own, and must stay a struct.
  const bool is_map = kind == arrow::Type::MAP;
  if (type.num_fields() == 0 || depth_left < (is_map ? 2 : 1)) return as_json_text(column);

  const auto data = column.data->Copy();
  arrow::FieldVector fields = type.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Column child = storable({.field = fields[i], .data = data->child_data[i]}, depth_left - 1);
    fields[i] = std::move(child.field);
    data->child_data[i] = std::move(child.data);
  }
  data->type = with_children(kind, fields);
  return {.field = column.field->WithType(data->type), .data = data};
}

std::shared_ptr<arrow::RecordBatch> storable(const arrow::RecordBatch& batch) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector columns;
  for (int i = 0; i < batch.num_columns(); ++i) {
    Column column = storable({.field = batch.schema()->field(i), .data = batch.column_data(i)},
                             deepest_nesting);
    fields.push_back(std::move(column.field));
    columns.push_back(std::move(column.data));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), batch.num_rows(), columns);
}

/// Carries a sink's exception past Arrow, which expects a Status.
class SinkStream final : public arrow::io::OutputStream {
 public:
  explicit SinkStream(Sink sink) : sink_(std::move(sink)) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    position_ += size;
    if (closed_ || failure_) return arrow::Status::OK();
    try {
      sink_({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    return arrow::Status::OK();
  }
  arrow::Status Close() override {
    drop_the_rest();
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  [[nodiscard]] bool closed() const override { return closed_; }

  void drop_the_rest() { closed_ = true; }
  void throw_if_failed() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  Sink sink_;
  std::int64_t position_ = 0;
  bool closed_ = false;
  std::exception_ptr failure_;
};

class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(const std::shared_ptr<arrow::Schema>& schema, Sink sink)
      : stream_(std::make_shared<SinkStream>(std::move(sink))) {
    const auto stored = storable(*unwrap(arrow::RecordBatch::MakeEmpty(schema)))->schema();
    file_ = unwrap(parquet::arrow::FileWriter::Open(
        *stored, arrow::default_memory_pool(), stream_,
        parquet::WriterProperties::Builder()
            .compression(arrow::Compression::SNAPPY)
            ->max_row_group_length(rows_a_group)
            ->build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }
  ParquetWriter(const ParquetWriter&) = delete;
  ParquetWriter& operator=(const ParquetWriter&) = delete;
  ParquetWriter(ParquetWriter&&) = delete;
  ParquetWriter& operator=(ParquetWriter&&) = delete;

  // Parquet's own destructor writes a footer, which would make a cut file look whole.
  ~ParquetWriter() override { stream_->drop_the_rest(); }

  void write(const arrow::RecordBatch& batch) override {
    check(file_->WriteRecordBatch(*storable(batch)));
    stream_->throw_if_failed();
  }

  void finish() override {
    check(file_->Close());
    stream_->throw_if_failed();
  }

 private:
  std::shared_ptr<SinkStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
};

}  // namespace

std::unique_ptr<TableWriter> make_parquet_writer(const std::shared_ptr<arrow::Schema>& schema,
                                                 Sink sink) {
  return std::make_unique<ParquetWriter>(schema, std::move(sink));
}

}  // namespace streammill::cli
