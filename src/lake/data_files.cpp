#include "lake/data_files.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/table.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "lake/commit.h"
#include "lake/file_writer.h"
#include "lake/parquet_layout.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using Rows = std::shared_ptr<arrow::Table>;

constexpr auto mib = static_cast<std::int64_t>(mebibyte);

void write_partition(const Table& table, const Schema& schema, const Partition& partition,
                     const arrow::Table& rows, std::vector<DataFile>& files, Call& call) {
  const std::int64_t target = target_file_bytes(table.metadata());
  const std::int64_t step = std::max<std::int64_t>(target / 2 / bytes_a_row(rows), 1);
  for (std::int64_t row = 0; row < rows.num_rows();) {
    FileWriter writer(table, schema, partition);
    do {
      writer.append(*rows.Slice(row, step), call);
      row += step;
    } while (row < rows.num_rows() && writer.bytes() < target);
    files.push_back(writer.finish(call));
  }
}

void write_partitions(const Table& table, const Schema& schema, Rows rows,
                      std::vector<DataFile>& files, Call& call) {
  const PartitionSpec& spec = table.metadata().spec(table.metadata().default_spec_id);
  const std::vector<PartitionRows> groups = split_by_partition(*rows, spec, schema);
  if (groups.size() == 1) {
    write_partition(table, schema, groups[0].partition, *rows, files, call);
    return;
  }
  // Take would otherwise join the chunks again for each partition.
  rows = unwrap(rows->CombineChunks());
  for (const PartitionRows& group : groups) {
    const arrow::Int64Array indices(std::ssize(group.rows), arrow::Buffer::Wrap(group.rows));
    const Rows taken = unwrap(arrow::compute::Take(rows, indices)).table();
    write_partition(table, schema, group.partition, *taken, files, call);
  }
}

}  // namespace

std::int64_t target_file_bytes(const Metadata& table) {
  return std::min(positive_property(table, "write.target-file-size-bytes", 64 * mib), 256 * mib);
}

std::vector<DataFile> write_rows(const Table& table, const Schema& schema, const arrow::Table& rows,
                                 Call& call) {
  table.require_writable();
  require_columns(rows, *schema.columns);
  std::vector<DataFile> files;
  if (rows.num_rows() == 0) return files;
  const PartitionSpec& spec = table.metadata().spec(table.metadata().default_spec_id);
  try {
    if (spec.fields.empty()) {
      write_partition(table, schema, {.spec_id = spec.id}, rows, files, call);
      return files;
    }
    // Sorting rows into partitions copies them, and one array holds 2 GiB at most.
    const std::int64_t step = 1 + (512 * mib / bytes_a_row(rows));
    for (std::int64_t row = 0; row < rows.num_rows(); row += step) {
      write_partitions(table, schema, rows.Slice(row, step), files, call);
    }
    return files;
  } catch (...) {
    discard(table, files);
    throw;
  }
}

DataFile write_deletes(const Table& table, const Deletes& deletes, const Partition& partition,
                       Call& call) {
  constexpr std::size_t step = 16'384;
  const Schema& schema = position_delete_schema();
  FileWriter writer(table, schema, partition);
  for (const auto& [path, positions] : deletes) {
    for (std::size_t first = 0; first < positions.size(); first += step) {
      const auto count = static_cast<std::int64_t>(std::min(step, positions.size() - first));
      const arrow::ArrayVector columns = {
          repeated(path, arrow::utf8(), count),
          std::make_shared<arrow::Int64Array>(count,
                                              arrow::Buffer::Wrap(&positions[first], count))};
      writer.append(*arrow::Table::Make(schema.columns, columns, count), call);
    }
  }
  DataFile file = writer.finish(call);
  file.content = Content::position_deletes;
  if (deletes.size() == 1) file.referenced_file = deletes.begin()->first;
  table.remember(file.path, deletes);
  return file;
}

}  // namespace streammill::lake
