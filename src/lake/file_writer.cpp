#include "lake/file_writer.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/text.h"
#include "base/workers.h"
#include "lake/column_stats.h"
#include "lake/column_tasks.h"
#include "lake/commit.h"
#include "lake/parquet_layout.h"

namespace streammill::lake {
namespace {

using ArrayData = std::shared_ptr<arrow::ArrayData>;
using Rows = std::shared_ptr<arrow::Table>;

constexpr std::int64_t default_group_rows = 131'072;
constexpr std::int64_t max_group_rows = 16'777'216;
/// As Arrow holds the rows.
constexpr std::int64_t max_group_bytes = 64 * static_cast<std::int64_t>(mebibyte);
/// Smaller batches are gathered before they are encoded.
constexpr std::int64_t min_batch_rows = 2048;
/// Fewer values are not worth starting threads for.
constexpr std::int64_t min_shared_values = 200'000;

/// `excused` of the values are null because a struct above them is.
void require_values(const arrow::Array& values, const arrow::Field& field, std::int64_t excused) {
  if (!field.nullable() && values.null_count() > excused) {
    throw Error(ErrorCode::invalid_argument,
                fmt("the table requires a value for {}, but a row has none. Fill it in, or make "
                    "the field optional.",
                    in_quotes(field.name())));
  }
  for (int i = 0; i < field.type()->num_fields(); ++i) {
    const arrow::Field& child = *field.type()->field(i);
    if (values.type_id() == arrow::Type::STRUCT) {
      const auto& parent = static_cast<const arrow::StructArray&>(values);
      require_values(*unwrap(parent.GetFlattenedField(i)), child, values.null_count());
    } else {
      require_values(*unwrap(static_cast<const arrow::ListArray&>(values).Flatten()), child, 0);
    }
  }
}

/// Parquet refuses a null in a required field even under a null struct, where it means nothing.
/// Returns `data` itself if there is none.
ArrayData without_required_nulls(const ArrayData& data, const arrow::Field& field) {
  ArrayData result = data;
  if (!field.nullable() && data->GetNullCount() > 0) {
    result = data->Copy();
    result->buffers[0] = nullptr;
    result->null_count = 0;
  }
  for (std::size_t i = 0; i < data->child_data.size(); ++i) {
    ArrayData child = without_required_nulls(data->child_data[i], *field.type()->fields()[i]);
    if (child == data->child_data[i]) continue;
    if (result == data) result = data->Copy();
    result->child_data[i] = std::move(child);
  }
  return result;
}

std::shared_ptr<arrow::RecordBatch> storable(const arrow::RecordBatch& rows,
                                             const std::shared_ptr<arrow::Schema>& schema) {
  std::vector<ArrayData> columns;
  for (int i = 0; i < rows.num_columns(); ++i) {
    const ArrayData data = rows.column_data(i);
    columns.push_back(without_required_nulls(data, *schema->field(i)));
    if (columns.back() != data) require_values(*rows.column(i), *schema->field(i), 0);
  }
  return arrow::RecordBatch::Make(schema, rows.num_rows(), std::move(columns));
}

}  // namespace

std::int64_t bytes_a_row(const arrow::Table& rows) {
  return 1 + (unwrap(arrow::util::ReferencedBufferSize(rows)) / rows.num_rows());
}

void require_columns(const arrow::Table& rows, const arrow::Schema& schema) {
  const auto fits = [](const auto& column, const auto& field) {
    return column->type()->Equals(*field->type());
  };
  if (std::ranges::equal(rows.columns(), schema.fields(), fits)) return;
  throw Error(ErrorCode::internal,
              fmt("rows of {} are not the table's {}", printable(rows.schema()->ToString(false)),
                  printable(schema.ToString(false))));
}

struct FileWriter::State {
  State(Table of_table, Schema of_schema, Partition of_partition)
      : table(std::move(of_table)),
        schema(std::move(of_schema)),
        partition(std::move(of_partition)),
        stats(table.metadata(), schema),
        group_limit(std::min(positive_property(table.metadata(), "write.parquet.row-group-limit",
                                               default_group_rows),
                             max_group_rows)) {}

  /// A Bloom filter's size is set before the first row, so it pays to know how many will come.
  [[nodiscard]] bool holds_enough() const {
    const bool waits = !writer && wants_bloom_filters(table.metadata());
    return held_bytes >= max_group_bytes / 2 || held_rows >= (waits ? group_limit : min_batch_rows);
  }

  void open(const arrow::Table& first_rows, bool is_last) {
    const ParquetLayout layout = ParquetLayout::of(
        table.metadata(), schema, first_rows, is_last ? std::min(rows, group_limit) : group_limit);
    sink = unwrap(arrow::io::BufferOutputStream::Create());
    check(parquet::arrow::FileWriter::Make(
        arrow::default_memory_pool(),
        parquet::ParquetFileWriter::Open(sink, layout.root, layout.properties), schema.columns,
        parquet::ArrowWriterProperties::Builder()
            .set_use_threads(true)
            ->set_executor(&tasks)
            ->build(),
        &writer));
  }

  void encode_held(bool is_last, Call& call) {
    if (held.empty()) return;
    const Rows all = held.size() == 1 ? held[0] : unwrap(arrow::ConcatenateTables(held));
    const std::int64_t row_bytes = held_bytes / held_rows;
    held.clear();
    held_rows = held_bytes = 0;
    if (!writer) open(*all, is_last);
    stats.add(*all);
    Workers workers;
    const bool shares = all->num_columns() > 1 && Workers::thread_count() > 1 &&
                        all->num_rows() * all->num_columns() >= min_shared_values;
    tasks.share(shares ? &workers : nullptr, *all);
    for (std::int64_t row = 0; row < all->num_rows();) {
      if (group_rows == group_limit || group_bytes >= max_group_bytes) end_group();
      const std::int64_t count = std::min({all->num_rows() - row, group_limit - group_rows,
                                           1 + ((max_group_bytes - group_bytes) / row_bytes)});
      encode(all->Slice(row, count), call);
      row += count;
      group_rows += count;
      group_bytes += count * row_bytes;
    }
  }

  void encode(Rows part, Call& call) const {
    if (part->num_rows() / part->column(0)->num_chunks() < min_batch_rows) {
      part = unwrap(part->CombineChunks());
    }
    arrow::TableBatchReader batches(*part);
    while (const auto batch = unwrap(batches.Next())) {
      call.check();
      check(writer->WriteRecordBatch(*storable(*batch, schema.columns)));
    }
  }

  void end_group() {
    check(writer->NewBufferedRowGroup());
    ended_bytes += group_bytes;
    group_rows = group_bytes = 0;
  }

  Table table;
  Schema schema;
  Partition partition;
  StatsCollector stats;
  std::int64_t group_limit;
  std::int64_t rows = 0;

  // Bytes are counted as Arrow holds them: those yet to be encoded, those in the open row group,
  // and those in earlier groups.
  std::vector<Rows> held;
  std::int64_t held_rows = 0;
  std::int64_t held_bytes = 0;
  std::int64_t group_rows = 0;
  std::int64_t group_bytes = 0;
  std::int64_t ended_bytes = 0;

  ColumnTasks tasks;
  std::shared_ptr<arrow::io::BufferOutputStream> sink;
  std::unique_ptr<parquet::arrow::FileWriter> writer;
};

FileWriter::FileWriter(const Table& table, const Schema& schema, Partition partition)
    : state_(std::make_unique<State>(table, schema, std::move(partition))) {}

FileWriter::FileWriter(FileWriter&&) noexcept = default;
FileWriter& FileWriter::operator=(FileWriter&&) noexcept = default;
FileWriter::~FileWriter() = default;

void FileWriter::append(const arrow::Table& rows, Call& call) {
  State& state = *state_;
  require_columns(rows, *state.schema.columns);
  if (rows.num_rows() == 0) return;
  state.held.push_back(arrow::Table::Make(state.schema.columns, rows.columns(), rows.num_rows()));
  state.rows += rows.num_rows();
  state.held_rows += rows.num_rows();
  state.held_bytes += rows.num_rows() * bytes_a_row(rows);
  if (state.holds_enough()) state.encode_held(false, call);
}

std::int64_t FileWriter::rows() const { return state_->rows; }

std::int64_t FileWriter::bytes() const {
  const State& state = *state_;
  const std::int64_t pending = state.held_bytes + state.group_bytes;
  if (state.ended_bytes == 0) return pending / 2;
  const std::int64_t written = unwrap(state.sink->Tell());
  const double ratio = static_cast<double>(written) / static_cast<double>(state.ended_bytes);
  return written + static_cast<std::int64_t>(static_cast<double>(pending) * ratio);
}

DataFile FileWriter::finish(Call& call) {
  State& state = *state_;
  state.encode_held(true, call);
  if (!state.writer) throw Error(ErrorCode::internal, "a table's file must have a row");
  check(state.writer->Close());
  const auto footer = state.writer->metadata();
  if (footer->num_rows() != state.rows) {
    throw Error(ErrorCode::internal, "a table's file lacks the rows of an append that failed");
  }
  const auto bytes = unwrap(state.sink->Finish());
  DataFile file{.path = state.table.new_data_path(),
                .partition = state.partition,
                .rows = state.rows,
                .bytes = bytes->size(),
                .stats = state.stats.finish(*footer)};
  for (int group = 0; group < footer->num_row_groups(); ++group) {
    file.split_offsets.push_back(footer->RowGroup(group)->file_offset());
  }
  try {
    state.table.lake().files->write(file.path, std::string_view(*bytes), call);
  } catch (...) {
    discard(state.table, {&file, 1});
    throw;
  }
  return file;
}

}  // namespace streammill::lake
