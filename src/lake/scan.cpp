#include "lake/scan.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <map>

#include "base/arrow_status.h"
#include "lake/parquet_file.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

/// What a file of position deletes says about the paths in it.
const ColumnStats& paths_in(const DataFile& deletes) {
  static const ColumnStats unknown;
  const auto found = deletes.stats.find(deleted_path_id);
  return found == deletes.stats.end() ? unknown : found->second;
}

/// Finds the position deletes that may apply to a data file.
class DeleteIndex {
 public:
  explicit DeleteIndex(const Metadata& table) : table_(&table) {}

  void add(const LiveFile& deletes) {
    const DataFile& file = deletes->file;
    const ColumnStats& paths = paths_in(file);
    if (file.referenced_file) {
      by_path_[*file.referenced_file].push_back(deletes);
    } else if (paths.lower && paths.lower == paths.upper) {
      by_path_[*paths.lower].push_back(deletes);
    } else {
      by_partition_[promoted(file.partition, *table_)].push_back(deletes);
    }
  }

  [[nodiscard]] std::vector<LiveFile> find(const Entry& data) const {
    std::vector<LiveFile> found;
    const auto take = [&](const auto& index, const auto& key) {
      const auto candidates = index.find(key);
      if (candidates == index.end()) return;
      for (const LiveFile& deletes : candidates->second) {
        const ColumnStats& paths = paths_in(deletes->file);
        if (deletes->sequence >= data.sequence &&
            (!paths.lower || *paths.lower <= data.file.path) &&
            (!paths.upper || data.file.path <= *paths.upper)) {
          found.push_back(deletes);
        }
      }
    };
    take(by_path_, data.file.path);
    if (!by_partition_.empty()) take(by_partition_, promoted(data.file.partition, *table_));
    return found;
  }

 private:
  const Metadata* table_;
  std::map<std::string, std::vector<LiveFile>> by_path_;
  std::map<Partition, std::vector<LiveFile>> by_partition_;
};

/// The rows at `positions`, of a batch that begins at `first`.
Batch rows_at(const Batch& batch, std::int64_t first, std::span<const std::int64_t> positions) {
  const std::int64_t count = std::ssize(positions);
  if (batch->num_columns() == 0) {
    return arrow::RecordBatch::Make(batch->schema(), count, arrow::ArrayVector());
  }
  std::vector<std::int64_t> rows(positions.begin(), positions.end());
  for (std::int64_t& row : rows) row -= first;
  const arrow::Int64Array indices(count, arrow::Buffer::FromVector(std::move(rows)));
  return unwrap(arrow::compute::Take(batch, indices)).record_batch();
}

}  // namespace

Partition promoted(Partition partition, const Metadata& table) {
  const auto types = partition_types(table.spec(partition.spec_id), table.schema(), table);
  for (std::size_t i = 0; types && i < types->size(); ++i) {
    auto& value = partition.values.at(i);
    if (value) value = widened(*value, *(*types)[i]->type());
  }
  return partition;
}

std::vector<LiveFile> live_files(Table& table, const Snapshot* snapshot, Call& call) {
  std::vector<LiveFile> files;
  if (!snapshot) return files;
  const auto manifests = table.manifests(*snapshot, call);
  for (const Manifest& manifest : *manifests) {
    call.check();
    if (manifest.is_spent()) continue;
    const auto entries = table.entries(manifest, call);
    for (const Entry& entry : *entries) {
      if (entry.status != Entry::Status::deleted) files.emplace_back(entries, &entry);
    }
  }
  std::ranges::stable_sort(files, {}, [](const LiveFile& file) { return file->sequence; });
  return files;
}

std::vector<FileTask> plan_scan(Table& table, const Snapshot* snapshot, const FileFilter& filter,
                                Call& call) {
  DeleteIndex deletes(table.metadata());
  std::vector<FileTask> tasks;
  for (LiveFile& live : live_files(table, snapshot, call)) {
    const bool is_data = live->file.content == Content::data;
    if (is_data && filter && !filter(live->file)) continue;
    require_readable(table, live->file);
    if (is_data) {
      tasks.push_back({.data = std::move(live)});
    } else {
      deletes.add(live);
    }
  }
  for (FileTask& task : tasks) task.deletes = deletes.find(*task.data);
  return tasks;
}

std::vector<std::int64_t> deleted_positions(Table& table, const FileTask& task, Call& call) {
  const DataFile& data = task.data->file;
  std::vector<std::int64_t> positions;
  for (const LiveFile& file : task.deletes) {
    const auto deletes = table.deletes(file->file, call);
    const auto found = deletes->find(data.path);
    if (found == deletes->end()) continue;
    positions.insert(positions.end(), found->second.begin(), found->second.end());
  }
  std::erase_if(positions, [&](std::int64_t at) { return at < 0 || at >= data.rows; });
  if (!std::ranges::is_sorted(positions)) std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

struct FileReader::State {
  State(Table& of_table, const FileTask& of_task, std::shared_ptr<arrow::Schema> wanted, Call& call)
      : table(&of_table),
        task(of_task),
        columns(std::move(wanted)),
        file(of_table, of_task.data->file, columns, call) {}

  Table* table;
  FileTask task;
  std::shared_ptr<arrow::Schema> columns;
  ParquetFile file;
  /// Only next() needs them.
  std::optional<std::vector<std::int64_t>> deleted;
  int next_group = 0;
  ParquetFile::Group group;
};

FileReader::FileReader(Table& table, const FileTask& task, std::shared_ptr<arrow::Schema> columns,
                       Call& call)
    : state_(std::make_unique<State>(table, task, std::move(columns), call)) {}

FileReader::FileReader(FileReader&&) noexcept = default;
FileReader& FileReader::operator=(FileReader&&) noexcept = default;
FileReader::~FileReader() = default;

FileReader::Rows FileReader::next(Call& call) {
  State& state = *state_;
  if (!state.deleted) state.deleted = deleted_positions(*state.table, state.task, call);
  while (true) {
    const std::int64_t first = state.group.position;
    const Batch batch = state.file.next(state.group, call);
    if (!batch) {
      state.group = {};
      if (state.next_group == state.file.group_count()) return {};
      state.group = state.file.open(state.next_group, call);
      ++state.next_group;
      continue;
    }
    std::vector<std::int64_t> positions;
    positions.reserve(static_cast<std::size_t>(batch->num_rows()));
    auto deleted = std::ranges::lower_bound(*state.deleted, first);
    for (std::int64_t position = first; position < state.group.position; ++position) {
      if (deleted != state.deleted->end() && *deleted == position) {
        ++deleted;
      } else {
        positions.push_back(position);
      }
    }
    if (positions.empty()) continue;
    const bool is_whole = std::ssize(positions) == batch->num_rows();
    return {.batch = is_whole ? batch : rows_at(batch, first, positions),
            .positions = std::move(positions)};
  }
}

std::shared_ptr<arrow::Table> FileReader::take(std::span<const std::int64_t> positions,
                                               Call& call) {
  ParquetFile& file = state_->file;
  arrow::RecordBatchVector batches;
  ParquetFile::Group group;
  while (!positions.empty()) {
    if (positions.front() < group.position || positions.front() >= group.end) {
      group = file.open(file.group_of(positions.front()), call);
    }
    const std::int64_t first = group.position;
    // What follows the last row that is wanted need not be decoded.
    group.end = std::min(group.end, std::max(positions.back(), positions.front()) + 1);
    const Batch batch = file.next(group, call);
    const auto count = static_cast<std::size_t>(
        std::ranges::lower_bound(positions, group.position) - positions.begin());
    if (count > 0) batches.push_back(rows_at(batch, first, positions.first(count)));
    positions = positions.subspan(count);
  }
  return unwrap(arrow::Table::FromRecordBatches(state_->columns, batches));
}

}  // namespace streammill::lake
