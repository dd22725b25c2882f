#include "lake/parquet_file.h"

#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/text.h"
#include "base/wire.h"
#include "base/workers.h"
#include "lake/parquet_parts.h"
#include "lake/projection.h"

namespace streammill::lake {
namespace {

using Column = std::shared_ptr<arrow::ArrayData>;

/// A request costs more than this many unwanted bytes.
constexpr auto cheap_bytes = static_cast<std::int64_t>(256 * kibibyte);
constexpr auto max_batch_bytes = static_cast<std::int64_t>(128 * mebibyte);
constexpr std::int64_t max_batch_rows = 131'072;
/// Fewer values are not worth starting threads for.
constexpr std::int64_t min_shared_values = 200'000;

template <class T>
T decoded(arrow::Result<T> result) {
  if (!result.ok() && !result.status().IsOutOfMemory()) {
    throw Malformed(printable(result.status().message()));
  }
  return unwrap(std::move(result));
}

std::shared_ptr<parquet::FileMetaData> read_footer(FetchedParts& file, std::int64_t size,
                                                   Call& call) {
  auto footer = file.footer(size <= 4 * cheap_bytes ? size : cheap_bytes, call);
  // A stored Arrow schema would bring back its writer's dictionaries, views and large types.
  if (const auto notes = footer->key_value_metadata(); notes && notes->Contains("ARROW:schema")) {
    check(std::const_pointer_cast<arrow::KeyValueMetadata>(notes)->Delete("ARROW:schema"));
  }
  return footer;
}

std::unique_ptr<parquet::arrow::FileReader> open_reader(
    const std::shared_ptr<FetchedParts>& file,
    const std::shared_ptr<parquet::FileMetaData>& footer) {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  // Arrow's own threads would not survive a fork.
  parquet::ArrowReaderProperties arrow_properties(false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_arrow_extensions_enabled(false);
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return decoded(parquet::arrow::FileReader::Make(
      arrow::default_memory_pool(), parquet::ParquetFileReader::Open(file, properties, footer),
      arrow_properties));
}

Projection::Fallbacks fallbacks_for(const Metadata& table, const DataFile& file) {
  Projection::Fallbacks fallbacks{.name_mapping = table.property("schema.name-mapping.default")};
  const Partition& partition = file.partition;
  for (std::size_t i = 0; i < partition.values.size(); ++i) {
    const PartitionField& field = table.spec(partition.spec_id).fields.at(i);
    if (field.transform == "identity") fallbacks.constants[field.source] = partition.values[i];
  }
  return fallbacks;
}

Column next_column(arrow::RecordBatchReader* reader, const Projection& projection,
                   std::int64_t rows) {
  if (!reader) return projection.apply(nullptr, rows);
  const auto batch = decoded(reader->Next());
  if (!batch || batch->num_rows() != rows) {
    throw Malformed(fmt("its column {} ends early, or has over 2 GiB in {}",
                        in_quotes(projection.field->name()), counted(rows, "row")));
  }
  return projection.apply(batch->column_data(0), rows);
}

}  // namespace

struct ParquetFile::State {
  std::string path;
  std::shared_ptr<arrow::Schema> columns;
  std::shared_ptr<FetchedParts> parts;
  std::shared_ptr<parquet::FileMetaData> footer;
  std::unique_ptr<parquet::arrow::FileReader> reader;
  std::vector<Projection> projections;
  std::vector<int> leaves;
  /// The first row of each group, and then the number of rows.
  std::vector<std::int64_t> starts{0};
};

ParquetFile::ParquetFile(const Table& table, const DataFile& file,
                         std::shared_ptr<arrow::Schema> columns, Call& call)
    : state_(std::make_unique<State>()) {
  require_readable(table, file);
  State& state = *state_;
  state.path = file.path;
  state.columns = std::move(columns);
  state.parts = std::make_shared<FetchedParts>(table.lake().files, file);
  reading(file.path, [&] {
    state.footer = read_footer(*state.parts, file.bytes, call);
    for (int group = 0; group < state.footer->num_row_groups(); ++group) {
      const std::int64_t rows = state.footer->RowGroup(group)->num_rows();
      if (rows < 0 || rows > file.rows - state.starts.back()) break;
      state.starts.push_back(state.starts.back() + rows);
    }
    if (group_count() != state.footer->num_row_groups() || state.starts.back() != file.rows) {
      throw Malformed(
          fmt("it does not have the {} that the table says", counted(file.rows, "row")));
    }
    state.reader = open_reader(state.parts, state.footer);
    state.projections =
        Projection::of(state.columns->fields(), state.reader->manifest().schema_fields,
                       fallbacks_for(table.metadata(), file));
  });
  for (const Projection& projection : state.projections) {
    state.leaves.insert(state.leaves.end(), projection.leaves.begin(), projection.leaves.end());
  }
}

ParquetFile::~ParquetFile() = default;

int ParquetFile::group_count() const { return static_cast<int>(state_->starts.size()) - 1; }

int ParquetFile::group_of(std::int64_t position) const {
  const std::vector<std::int64_t>& starts = state_->starts;
  if (position < 0 || position >= starts.back()) {
    throw Error(ErrorCode::internal,
                fmt("the file {} has no row {}", printable(state_->path), position));
  }
  return static_cast<int>(std::ranges::upper_bound(starts, position) - starts.begin()) - 1;
}

ParquetFile::Group ParquetFile::open(int group, Call& call) {
  State& state = *state_;
  const auto index = static_cast<std::size_t>(group);
  Group result{.position = state.starts[index], .end = state.starts[index + 1]};
  if (result.position == result.end) return result;
  reading(state.path, [&] {
    const std::int64_t row_bytes =
        state.footer->RowGroup(group)->total_byte_size() / (result.end - result.position);
    result.rows_a_batch = std::clamp<std::int64_t>(
        max_batch_bytes / std::max<std::int64_t>(row_bytes, 1), 1, max_batch_rows);
    state.parts->forget_columns();
    for (const auto& range : decoded(
             state.reader->parquet_reader()->GetReadRanges({group}, state.leaves, cheap_bytes))) {
      state.parts->fetch({.offset = range.offset, .size = range.length}, call);
    }
    // Each reader takes hold of its column's bytes at once.
    for (const Projection& projection : state.projections) {
      result.readers.emplace_back();
      if (projection.leaves.empty()) continue;
      result.readers.back() =
          decoded(state.reader->GetRecordBatchReader({group}, projection.leaves));
    }
  });
  return result;
}

std::shared_ptr<arrow::RecordBatch> ParquetFile::next(Group& group, Call& call) {
  call.check();
  const State& state = *state_;
  const std::int64_t rows = std::min(group.rows_a_batch, group.end - group.position);
  if (rows == 0) return nullptr;
  state.reader->set_batch_size(rows);
  const bool shares = rows * std::ssize(state.leaves) >= min_shared_values;
  std::vector<Column> columns;
  reading(state.path, [&] {
    // Columns that stopped at different rows must never be read on, even by a caller who retries.
    auto readers = std::exchange(group.readers, {});
    if (readers.size() != state.projections.size()) throw Malformed("an earlier read of it failed");
    Call to_the_end;
    OrderedTasks<Column> tasks;
    for (std::size_t i = 0; i < state.projections.size(); ++i) {
      tasks.submit([&, i] { return next_column(readers[i].get(), state.projections[i], rows); });
      // A task that is alone runs on this thread.
      if (!shares) columns.push_back(tasks.take(to_the_end));
    }
    while (!tasks.empty()) columns.push_back(tasks.take(to_the_end));
    group.readers = std::move(readers);
  });
  group.position += rows;
  return arrow::RecordBatch::Make(state.columns, rows, std::move(columns));
}

void require_readable(const Table& table, const DataFile& file) {
  const auto refuse = [&table](std::string_view reason) {
    throw Error(ErrorCode::unsupported_table,
                fmt("cannot read the table {}: {}", in_quotes(table.name().text()), reason));
  };
  if (file.content == Content::equality_deletes) {
    refuse(
        "it has equality deletes, which streammill does not apply. Compact them away, as with "
        "rewrite_data_files in Spark.");
  }
  if (lower_case(file.format) != "parquet") {
    refuse(
        fmt("it has files of the format {}, and streammill reads only Parquet. Set its "
            "write.format.default to parquet, and rewrite them.",
            in_quotes(file.format)));
  }
  if (file.key_metadata && !file.key_metadata->empty()) {
    refuse("its files are encrypted. Read it with the engine that wrote it.");
  }
}

}  // namespace streammill::lake
