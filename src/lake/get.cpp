#include "lake/get.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "lake/fit.h"
#include "lake/row_groups.h"
#include "lake/scan.h"
#include "lake/transform.h"
#include "lake/values.h"
#include "schema/names.h"

namespace streammill::lake {
namespace {

/// A file of deletes up to this size is read whole, and so is in the table's cache the next time.
constexpr std::int64_t small_deletes_bytes = 256 * 1024;

using Values = std::span<const ColumnValue>;

bool is_within_bounds(const DataFile& file, const ColumnValue& wanted) {
  const auto found = file.stats.find(id_of(*wanted.column));
  if (found == file.stats.end()) return true;
  const ColumnStats& stats = found->second;
  const arrow::DataType& type = *wanted.column->type();
  if (stats.lower && std::is_lt(compare_values(wanted.value, *stats.lower, type))) return false;
  if (stats.upper && std::is_gt(compare_values(wanted.value, *stats.upper, type))) return false;
  return stats.nulls != file.rows;
}

bool is_in_partition(const Partition& partition, const Metadata& table, const ColumnValue& wanted) {
  const arrow::DataType& type = *wanted.column->type();
  const std::vector<PartitionField>& fields = table.spec(partition.spec_id).fields;
  for (std::size_t at = 0; at < fields.size() && at < partition.values.size(); ++at) {
    if (fields[at].source != id_of(*wanted.column) || !partition.values[at]) continue;
    const std::optional<Transform> transform = Transform::parse(fields[at].transform);
    if (!transform || !transform->takes(type)) continue;
    const std::optional<std::string> value = transform->apply(wanted.value, type);
    if (!value) continue;
    const std::partial_ordering order = compare_values(
        *value, *partition.values[at], transform->keeps_type() ? type : *arrow::int32());
    if (std::is_lt(order) || std::is_gt(order)) return false;
  }
  return true;
}

std::shared_ptr<arrow::RecordBatch> take(FileReader& reader,
                                         std::span<const std::int64_t> positions, Call& call) {
  return unwrap(reader.take(positions, call)->CombineChunksToBatch());
}

/// The positions of a file's rows that have all the values, deleted or not. Ascending.
std::vector<std::int64_t> positions_of(Table& table, const LiveFile& file, Values values,
                                       Call& call) {
  const std::vector<RowRange> groups = groups_that_may_hold(table, file->file, values, call);
  if (groups.empty()) return {};
  arrow::FieldVector fields;
  for (const ColumnValue& wanted : values) fields.push_back(wanted.column);
  FileReader reader(table, {.data = file}, arrow::schema(std::move(fields)), call);

  std::vector<std::int64_t> found;
  for (const RowRange& group : groups) {
    std::vector<std::int64_t> positions(static_cast<std::size_t>(group.count));
    std::iota(positions.begin(), positions.end(), group.first);
    const auto rows = take(reader, positions, call);
    for (int column = 0; const ColumnValue& wanted : values) {
      const auto cells = rows->column(column++);
      std::erase_if(positions, [&](std::int64_t position) {
        return value_at(*cells, position - group.first) != wanted.value;
      });
    }
    found.insert(found.end(), positions.begin(), positions.end());
  }
  return found;
}

bool is_deleted(Table& table, const FileTask& task, std::int64_t position, Call& call) {
  const std::string& path = task.data->file.path;
  const std::array<ColumnValue, 2> values{
      {{.column = with_id(*arrow::field("pos", arrow::int64()), deleted_position_id),
        .value = number_value(position)},
       {.column = with_id(*arrow::field("file_path", arrow::utf8()), deleted_path_id),
        .value = path}}};
  return std::ranges::any_of(task.deletes, [&](const LiveFile& deletes) {
    if (!is_within_bounds(deletes->file, values[0])) return false;
    if (deletes->file.bytes > small_deletes_bytes)
      return !positions_of(table, deletes, values, call).empty();
    const auto all = table.deletes(deletes->file, call);
    const auto positions = all->find(path);
    return positions != all->end() && std::ranges::binary_search(positions->second, position);
  });
}

/// Finds the latest of a key's rows. It is given the files newest first.
class Search {
 public:
  Search(Table& table, const Schema& schema, Values key) : table_(&table), key_(key) {
    const std::string cdc = table.metadata().property(property::cdc);
    if (cdc == "upsert" || cdc == "debezium") return;
    // An offset keeps the order in which rows were written, wherever compaction puts them.
    for (const std::string& name : {table.metadata().property(property::event_time),
                                    std::string(meta::timestamp), std::string(meta::offset)}) {
      auto field = schema.columns->GetFieldByName(name);
      if (!field || field->type()->num_fields() > 0 || std::ranges::count(order_, field) > 0)
        continue;
      if (name != meta::offset || field->type()->id() == arrow::Type::INT64)
        order_.push_back(std::move(field));
    }
  }

  void look_in(const FileTask& task, Call& call) {
    if (best_ && !may_be_later(task.data->file)) return;
    const std::vector<std::int64_t> positions = positions_of(*table_, task.data, key_, call);
    std::vector<Rank> ranks = ranks_of(task, positions, call);
    for (std::size_t at = positions.size(); at-- > 0;) {
      if (best_ && !is_later(ranks[at], best_->rank)) continue;
      if (is_deleted(*table_, task, positions[at], call)) continue;
      best_ = {.file = task.data, .position = positions[at], .rank = std::move(ranks[at])};
    }
  }

  std::shared_ptr<arrow::RecordBatch> row(const Schema& schema, Call& call) const {
    if (!best_) return nullptr;
    FileReader reader(*table_, {.data = best_->file}, schema.columns, call);
    return take(reader, {&best_->position, 1}, call);
  }

 private:
  /// A value for each of `order_`.
  using Rank = std::vector<std::optional<std::string>>;

  struct Found {
    LiveFile file;
    std::int64_t position = 0;
    Rank rank;
  };

  std::vector<Rank> ranks_of(const FileTask& task, std::span<const std::int64_t> positions,
                             Call& call) const {
    std::vector<Rank> ranks(positions.size());
    if (order_.empty() || positions.empty()) return ranks;
    FileReader reader(*table_, {.data = task.data}, arrow::schema(order_), call);
    const auto rows = take(reader, positions, call);
    for (const auto& column : rows->columns()) {
      for (std::int64_t row = 0; Rank& rank : ranks) rank.push_back(value_at(*column, row++));
    }
    return ranks;
  }

  /// A null is before any value.
  [[nodiscard]] bool is_later(const Rank& left, const Rank& right) const {
    for (std::size_t at = 0; at < order_.size(); ++at) {
      if (left[at].has_value() != right[at].has_value()) return left[at].has_value();
      if (!left[at]) continue;
      const std::partial_ordering order =
          compare_values(*left[at], *right[at], *order_[at]->type());
      if (std::is_lt(order) || std::is_gt(order)) return std::is_gt(order);
    }
    return false;
  }

  [[nodiscard]] bool may_be_later(const DataFile& file) const {
    if (order_.empty()) return false;
    const auto stats = file.stats.find(id_of(*order_[0]));
    if (stats == file.stats.end() || !stats->second.upper || !best_->rank[0]) return true;
    return !std::is_lt(compare_values(*stats->second.upper, *best_->rank[0], *order_[0]->type()));
  }

  Table* table_;
  Values key_;
  /// The columns that say which row is later. None where no two rows share a key.
  arrow::FieldVector order_;
  std::optional<Found> best_;
};

/// The key as the schema's columns have it.
std::shared_ptr<arrow::RecordBatch> fit_key(const Table& table, const Schema& schema,
                                            const arrow::RecordBatch& key) {
  const std::vector<std::string> names = require_key(table);
  const auto refusal = [&](const std::string& reason) {
    return Error(ErrorCode::invalid_argument,
                 fmt("the key of {} is ({}): {}.", in_quotes(table.name().text()),
                     printable(join(names, ", ")), reason));
  };
  if (key.num_rows() != 1 || !std::ranges::is_permutation(names, key.schema()->field_names()))
    throw refusal("give one value for each of those columns, and no others");

  arrow::FieldVector fields;
  for (const std::string& name : names) {
    const auto field = schema.columns->GetFieldByName(name);
    if (!field) throw refusal(fmt("this version of it has no column {}", in_quotes(name)));
    if (field->type()->num_fields() > 0)
      throw refusal(fmt("{} is nested, and cannot be looked up", in_quotes(name)));
    fields.push_back(field->WithNullable(true));
  }
  const Fitted fitted = fit(key, arrow::schema(std::move(fields)),
                            {.parses_text = true, .takes_epoch_numbers = true});
  if (!fitted.misfits.empty()) throw refusal(fitted.misfits.front().reason);
  for (const std::string& name : names) {
    if (fitted.rows->GetColumnByName(name)->IsNull(0))
      throw refusal(fmt("{} cannot be null", in_quotes(name)));
  }
  return fitted.rows;
}

}  // namespace

std::vector<std::string> require_key(const Table& table) {
  std::vector<std::string> key = table.metadata().key();
  if (!key.empty()) return key;
  const Schema& schema = table.metadata().schema();
  for (const FieldId id : schema.identifier_ids) key.push_back(schema.path_of(id));
  if (!key.empty()) return key;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} has no key to look rows up by. Read it with a filter, or land it with a "
                  "primary key.",
                  in_quotes(table.name().text())));
}

std::shared_ptr<arrow::RecordBatch> find_row(Table& table, const Snapshot* snapshot,
                                             const Schema& schema, const arrow::RecordBatch& key,
                                             Call& call) {
  std::vector<ColumnValue> values;
  for (int column = 0; const auto& field : key.schema()->fields())
    values.push_back({.column = field, .value = *value_at(*key.column(column++), 0)});
  const auto may_hold = [&](const DataFile& file) {
    return std::ranges::all_of(values, [&](const ColumnValue& wanted) {
      return is_within_bounds(file, wanted) &&
             is_in_partition(file.partition, table.metadata(), wanted);
    });
  };

  Search search(table, schema, values);
  const std::vector<FileTask> tasks = plan_scan(table, snapshot, may_hold, call);
  for (const FileTask& task : std::views::reverse(tasks)) {
    call.check();
    search.look_in(task, call);
  }
  return search.row(schema, call);
}

std::shared_ptr<arrow::RecordBatch> get(Table& table, const arrow::RecordBatch& key,
                                        std::optional<SnapshotId> snapshot, Call& call) {
  const Metadata& metadata = table.metadata();
  const Snapshot* version = snapshot ? metadata.snapshot(*snapshot) : metadata.head();
  if (snapshot && version == nullptr) {
    throw Error(ErrorCode::invalid_argument, fmt("{} has no version {}. It may have expired.",
                                                 in_quotes(table.name().text()), *snapshot));
  }
  const Schema& schema = snapshot ? metadata.schema_of(*version) : metadata.schema();
  return find_row(table, version, schema, *fit_key(table, schema, key), call);
}

}  // namespace streammill::lake
