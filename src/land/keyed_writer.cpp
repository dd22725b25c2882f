#include "land/keyed_writer.h"

#include <arrow/record_batch.h>

#include <utility>

#include "base/workers.h"
#include "land/keyed/kept_values.h"
#include "land/keyed/new_files.h"

namespace streammill::land {
namespace {

/// To look a key up is to decode one row group.
constexpr int row_group_rows = 32'768;

/// For each change, whether it is the last of its key that can be applied.
std::vector<bool> find_winners(const WriteContext& context, const KeptValues& kept) {
  std::vector<bool> wins(context.list->changes.size());
  for (ChangeNumber number = 0; number < wins.size(); ++number) {
    if (!context.chains->is_last(number)) continue;
    ChangeNumber winner = number;
    while (winner != no_change && kept.rejects(winner)) winner = context.chains->before(winner);
    if (winner != no_change) wins[winner] = true;
  }
  return wins;
}

/// What a batch comes to. No key is in it twice.
struct Outcome {
  arrow::RecordBatchVector rows;
  /// For each row.
  std::vector<KeyHash> put;
  std::vector<KeyHash> erased;
};

Outcome outcome_of(const ChangeList& list, const std::vector<bool>& wins, const KeptValues& kept,
                   Call& call) {
  Outcome outcome;
  std::vector<std::vector<ChangeNumber>> puts(list.groups.size());
  for (ChangeNumber number = 0; number < wins.size(); ++number) {
    const Change& change = list.changes[number];
    if (!wins[number]) continue;
    if (change.action == Action::put) {
      puts[change.group].push_back(number);
    } else {
      outcome.erased.push_back(change.key);
    }
  }

  OrderedTasks<std::shared_ptr<arrow::RecordBatch>> taking;
  for (std::size_t group = 0; group < puts.size(); ++group) {
    if (puts[group].empty()) continue;
    std::vector<std::int64_t> rows;
    rows.reserve(puts[group].size());
    for (const ChangeNumber number : puts[group]) {
      rows.push_back(list.changes[number].row);
      outcome.put.push_back(list.changes[number].key);
    }
    taking.submit([&, group, rows = std::move(rows)] {
      return kept.fill(take_rows(list.groups[group].rows, rows), puts[group]);
    });
  }
  while (!taking.empty()) outcome.rows.push_back(taking.take(call));
  return outcome;
}

/// Writes again the stored rows that came after a truncate, and that the batch leaves as they are.
/// They are few, where deletes for all the others would be as many as the table has rows.
void copy_spared_rows(const WriteContext& context, const std::vector<bool>& wins, NewFiles& files,
                      Call& call) {
  const auto is_changed = [&](const KeyHash& key) {
    ChangeNumber change = context.chains->last_of(key);
    while (change != no_change && !wins[change]) change = context.chains->before(change);
    return change != no_change;
  };
  const auto may_spare = [&](const lake::DataFile& file) {
    return context.truncates->may_spare(file, *context.schema->columns);
  };

  lake::Table& table = *context.table;
  for (const auto& task : lake::plan_scan(table, table.metadata().head(), may_spare, call)) {
    lake::FileReader reader(table, task, context.schema->columns, call);
    while (const auto rows = reader.next(call).batch) {
      const Stamps stamps(*rows);
      std::vector<std::int64_t> spared;
      std::vector<KeyHash> keys;
      for (std::int64_t row = 0; const KeyHash& key : context.key->hashes(*rows)) {
        if (context.truncates->spare(stamps[row]) && !is_changed(key)) {
          spared.push_back(row);
          keys.push_back(key);
        }
        ++row;
      }
      if (!spared.empty()) files.add_rows({take_rows(rows, spared)}, keys, call);
    }
  }
}

}  // namespace

struct KeyedWriter::State {
  std::vector<std::string> key;
  LiveRows live;
  /// Of the last write. Nothing if it failed, or replaced every row.
  std::optional<KeyChanges> written;
};

KeyedWriter::KeyedWriter(std::vector<std::string> key) : state_(std::make_unique<State>()) {
  state_->key = std::move(key);
}

KeyedWriter::KeyedWriter(KeyedWriter&&) noexcept = default;
KeyedWriter& KeyedWriter::operator=(KeyedWriter&&) noexcept = default;
KeyedWriter::~KeyedWriter() = default;

lake::Properties KeyedWriter::table_properties(std::span<const std::string> key) {
  lake::Properties properties{{"write.parquet.row-group-limit", std::to_string(row_group_rows)}};
  for (const std::string& column : key)
    properties["write.parquet.bloom-filter-enabled.column." + column] = "true";
  return properties;
}

KeyedWriter::Written KeyedWriter::write(lake::Table& table, const lake::Schema& schema,
                                        std::span<const ChangeGroup> groups,
                                        const std::string& memo, Call& call) {
  LiveRows& live = state_->live;
  state_->written.reset();
  const KeyColumns key(schema, state_->key);
  live.move_to_head(table, key, call);

  ChangeList list(groups, key, call);
  const Truncates truncates(memo, list);
  KeyChains chains(list.changes);
  if (chains.cross_partitions(list)) {
    list.merge_by_stamps();
    chains = KeyChains(list.changes);
  }
  const WriteContext context{.table = &table,
                             .schema = &schema,
                             .key = &key,
                             .live = &live,
                             .list = &list,
                             .chains = &chains,
                             .truncates = &truncates};
  const KeptValues kept(context, call);
  const std::vector<bool> wins = find_winners(context, kept);
  Outcome outcome = outcome_of(list, wins, kept, call);
  const std::int64_t rows = std::ssize(outcome.put);

  // A truncate replaces every row, and never asks for this.
  auto replaced = meanwhile(truncates.any() ? 0 : rows, [&] {
    std::vector<KeyHash> changed = outcome.put;
    changed.insert(changed.end(), outcome.erased.begin(), outcome.erased.end());
    return live.find_all(changed);
  });
  NewFiles files(table, schema);
  std::vector<KeyChanges::File> added = files.add_rows(outcome.rows, outcome.put, call);
  if (truncates.any()) {
    copy_spared_rows(context, wins, files, call);
  } else {
    files.add_deletes(live, replaced.get(), call);
    state_->written = {.added = std::move(added), .erased = std::move(outcome.erased)};
  }
  return {.files = files.take(),
          .removes_all = truncates.any(),
          .rejections = kept.rejections(),
          .rows = rows,
          .memo = truncates.memo()};
}

void KeyedWriter::committed(lake::SnapshotId snapshot) {
  if (const auto written = std::exchange(state_->written, std::nullopt))
    state_->live.apply(*written, snapshot);
}

KeyedWriter::IndexSize KeyedWriter::index_size() const {
  return {.keys = state_->live.keys(), .bytes = state_->live.bytes()};
}

}  // namespace streammill::land
