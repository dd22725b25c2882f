#include "land/keyed/new_files.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <map>
#include <utility>

#include "base/arrow_status.h"
#include "lake/commit.h"
#include "lake/data_files.h"

namespace streammill::land {

std::shared_ptr<arrow::RecordBatch> take_rows(const std::shared_ptr<arrow::RecordBatch>& rows,
                                              std::span<const std::int64_t> ascending) {
  if (std::ssize(ascending) == rows->num_rows()) return rows;
  const arrow::Int64Array indices(std::ssize(ascending),
                                  arrow::Buffer::Wrap(ascending.data(), ascending.size()));
  const auto options = arrow::compute::TakeOptions::NoBoundsCheck();
  return unwrap(arrow::compute::Take(rows, indices.data(), options)).record_batch();
}

NewFiles::~NewFiles() { lake::discard(*table_, files_); }

std::vector<KeyChanges::File> NewFiles::add_rows(const arrow::RecordBatchVector& batches,
                                                 std::span<const KeyHash> keys, Call& call) {
  const lake::PartitionSpec& spec = table_->metadata().spec(table_->metadata().default_spec_id);
  const auto as_table = [&](const arrow::RecordBatchVector& parts) {
    return unwrap(arrow::Table::FromRecordBatches(schema_->columns, parts));
  };
  std::vector<KeyChanges::File> added;
  if (spec.fields.empty()) {
    add_partition(*as_table(batches), keys, added, call);
    return added;
  }

  struct Part {
    arrow::RecordBatchVector batches;
    std::vector<KeyHash> keys;
  };
  std::map<lake::Partition, Part> parts;
  for (const auto& batch : batches) {
    for (const auto& [partition, rows] :
         lake::split_by_partition(*as_table({batch}), spec, *schema_)) {
      Part& part = parts[partition];
      part.batches.push_back(take_rows(batch, rows));
      for (const std::int64_t row : rows) part.keys.push_back(keys[static_cast<std::size_t>(row)]);
    }
    keys = keys.subspan(static_cast<std::size_t>(batch->num_rows()));
  }
  for (const auto& [partition, part] : parts)
    add_partition(*as_table(part.batches), part.keys, added, call);
  return added;
}

void NewFiles::add_partition(const arrow::Table& rows, std::span<const KeyHash> keys,
                             std::vector<KeyChanges::File>& added, Call& call) {
  for (std::int64_t first = 0; first < rows.num_rows(); first += max_rows) {
    for (const lake::DataFile& file :
         lake::write_rows(*table_, *schema_, *rows.Slice(first, max_rows), call)) {
      files_.push_back(file);
      const auto own = keys.first(static_cast<std::size_t>(file.rows));
      added.push_back({.file = file, .keys = {own.begin(), own.end()}});
      keys = keys.subspan(own.size());
    }
  }
}

void NewFiles::add_deletes(const LiveRows& live, std::span<const RowPlace> places, Call& call) {
  std::map<lake::Partition, lake::Deletes> partitions;
  std::vector<std::int64_t>* positions = nullptr;
  for (std::size_t at = 0; at < places.size(); ++at) {
    if (at == 0 || places[at].file != places[at - 1].file) {
      const lake::DataFile& file = live.file(places[at].file)->file;
      positions = &partitions[file.partition][file.path];
    }
    positions->push_back(places[at].row);
  }
  for (const auto& [partition, deletes] : partitions)
    files_.push_back(lake::write_deletes(*table_, deletes, partition, call));
}

std::vector<lake::DataFile> NewFiles::take() { return std::exchange(files_, {}); }

}  // namespace streammill::land
