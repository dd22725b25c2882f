#pragma once

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <gtest/gtest.h>

#include <map>

#include "base/arrow_status.h"
#include "base/text.h"
#include "lake/data_files.h"
#include "lake/format_fixture.h"
#include "lake/get.h"
#include "land/keyed_writer.h"

namespace streammill::land::keyed_fixture {

/// One message. Its rows' `region` follows from the value, so a key moves between partitions.
struct Event {
  Action action = Action::put;
  std::int64_t id = 0;
  std::int64_t value = 0;
  /// Nothing if it is unchanged.
  std::optional<std::string> text = "";
  std::optional<std::int64_t> former_id;
  int partition = 0;
  std::optional<std::int64_t> position;
  std::int64_t time = 0;
};

/// Each row as "value text", by its id.
using Rows = std::multimap<std::int64_t, std::string>;

/// From a JSON list of rows, each a list of values.
inline std::shared_ptr<arrow::RecordBatch> batch_of(const std::shared_ptr<arrow::Schema>& columns,
                                                    const std::string& json) {
  const auto rows =
      unwrap(lake::rows_from_json({.columns = columns}, json)->CombineChunksToBatch());
  return arrow::RecordBatch::Make(columns, rows->num_rows(), rows->columns());
}

inline std::string text_of(const arrow::RecordBatch& rows, std::int64_t row) {
  return fmt("{} {}", arrow::Int64Array(rows.column_data(4)).Value(row),
             arrow::StringArray(rows.column_data(6)).GetView(row));
}

/// Fails once, after `calls_left` reads and writes.
class FailingStore : public lake::MemoryStore {
 public:
  void write(const std::string& location, std::string_view bytes, Call& call) override {
    count_call();
    MemoryStore::write(location, bytes, call);
  }

  std::shared_ptr<arrow::Buffer> read(const std::string& location,
                                      std::optional<lake::ByteRange> range, Call& call) override {
    count_call();
    return MemoryStore::read(location, range, call);
  }

  int calls_left = -1;

 private:
  void count_call() {
    if (calls_left-- == 0) throw Error(ErrorCode::storage, "the store is down.");
  }
};

class KeyedTable : public testing::Test {
 protected:
  static lake::Schema event_schema() {
    return lake::numbered_schema(
        {arrow::field("_sm_partition", arrow::int32()),
         arrow::field("_sm_timestamp", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")),
         arrow::field("_sm_source_position", arrow::int64()), arrow::field("id", arrow::int64()),
         arrow::field("value", arrow::int64()), arrow::field("region", arrow::int64()),
         arrow::field("text", arrow::utf8())});
  }

  void SetUp() override { create(event_schema(), {"id"}); }

  void create(const lake::Schema& columns, const std::vector<std::string>& key,
              const std::vector<std::string>& partition_by = {}) {
    lake::Definition definition{.schema = columns,
                                .spec = lake::PartitionSpec::parse(partition_by, columns),
                                .properties = KeyedWriter::table_properties(key)};
    definition.properties.emplace(lake::property::key, fmt(R"(["{}"])", join(key, R"(",")")));
    definition.properties.emplace(lake::property::cdc, "upsert");
    const auto name = lake::TableName::parse("t");
    memory.lake.catalog->drop(name, call);
    table = lake::Table::create(memory.lake, name, definition, call);
    schema = table->metadata().schema();
    writer = KeyedWriter(key);
    memo.clear();
  }

  [[nodiscard]] std::vector<ChangeGroup> groups_of(const std::vector<Event>& events) const {
    // Several groups of each action, interleaved.
    std::map<std::pair<Action, MessageNumber>, std::pair<ChangeGroup, std::vector<std::string>>>
        all;
    for (MessageNumber message = 0; message < events.size(); ++message) {
      const Event& event = events[message];
      const auto add = [&](Action action, std::int64_t id) -> ChangeGroup& {
        auto& [group, rows] = all[{action, message % 2}];
        group.action = action;
        group.messages.push_back(message);
        rows.push_back(fmt("[{},{},{},{},{},{},{}]", event.partition, event.time,
                           event.position ? std::to_string(*event.position) : "null",
                           action == Action::truncate ? "null" : std::to_string(id), event.value,
                           event.value % 3, event.text ? fmt(R"("{}")", *event.text) : "null"));
        return group;
      };
      ChangeGroup& group = add(event.action, event.id);
      if (!event.text) group.unchanged[message] = {"text", "not_in_the_table"};
      if (event.former_id) add(Action::former_key, *event.former_id);
    }
    std::vector<ChangeGroup> groups;
    for (auto& [kind, made] : all) {
      made.first.rows = batch_of(schema.columns, fmt("[{}]", join(made.second, ",")));
      groups.push_back(made.first);
    }
    return groups;
  }

  KeyedWriter::Written commit(const std::vector<ChangeGroup>& groups, KeyedWriter& with) {
    KeyedWriter::Written written = with.write(*table, schema, groups, memo, call);
    lake::Commit change{.base_schema_id = table->metadata().current_schema_id,
                        .added = written.files,
                        .removes_all = written.removes_all};
    if (schema.id != change.base_schema_id) change.schema = schema;
    with.committed(lake::commit(*table, change, call));
    memo = written.memo;
    return written;
  }

  KeyedWriter::Written apply(const std::vector<Event>& events) {
    return commit(groups_of(events), writer);
  }

  KeyedWriter::Written apply(Action action, const std::string& json) {
    ChangeGroup group{.action = action, .rows = batch_of(schema.columns, json)};
    while (std::ssize(group.messages) < group.rows->num_rows())
      group.messages.push_back(static_cast<MessageNumber>(group.messages.size()));
    return commit({group}, writer);
  }

  /// As another engine would.
  void append(const std::string& json) {
    const auto rows = unwrap(arrow::Table::FromRecordBatches({batch_of(schema.columns, json)}));
    lake::commit(
        *table,
        {.base_schema_id = schema.id, .added = lake::write_rows(*table, schema, *rows, call)},
        call);
  }

  arrow::RecordBatchVector read(const lake::FileFilter& filter = nullptr) {
    arrow::RecordBatchVector batches;
    for (const auto& task : lake::plan_scan(*table, table->metadata().head(), filter, call)) {
      lake::FileReader reader(*table, task, schema.columns, call);
      while (const auto batch = reader.next(call).batch) batches.push_back(batch);
    }
    return batches;
  }

  /// Rewrites the files that `filter` passes. With `loses_rows`, it wrongly leaves their rows out.
  void compact(const lake::FileFilter& filter, bool loses_rows = false) {
    lake::Commit change{.base_schema_id = schema.id, .keeps_rows = true};
    const auto batches = read([&](const lake::DataFile& file) {
      return filter(file) && change.removed.insert(file.path).second;
    });
    const auto rows = unwrap(arrow::Table::FromRecordBatches(schema.columns, batches));
    if (!loses_rows) change.added = lake::write_rows(*table, schema, *rows, call);
    lake::commit(*table, change, call);
  }

  Rows rows() {
    Rows found;
    for (const auto& batch : read()) {
      const arrow::Int64Array ids(batch->column_data(3));
      for (std::int64_t row = 0; row < batch->num_rows(); ++row)
        found.emplace(ids.Value(row), text_of(*batch, row));
    }
    return found;
  }

  std::int64_t row_count() {
    std::int64_t count = 0;
    for (const auto& batch : read()) count += batch->num_rows();
    return count;
  }

  std::shared_ptr<arrow::RecordBatch> get(const arrow::FieldVector& key, const std::string& json,
                                          std::optional<lake::SnapshotId> snapshot = {}) {
    return lake::get(*table, *batch_of(arrow::schema(key), fmt("[[{}]]", json)), snapshot, call);
  }

  std::string get(std::int64_t id, std::optional<lake::SnapshotId> snapshot = {}) {
    const auto row = get({arrow::field("id", arrow::int64())}, std::to_string(id), snapshot);
    return row ? text_of(*row, 0) : "none";
  }

  void set_property(std::string_view name, const std::string& value) {
    table->update({.set_properties = {{std::string(name), value}}}, call);
  }

  /// The bytes that `work` reads from the store.
  std::int64_t bytes_read_by(const std::function<void()>& work) {
    const std::int64_t before = store->bytes_read;
    work();
    return store->bytes_read - before;
  }

  std::shared_ptr<FailingStore> store = std::make_shared<FailingStore>();
  lake::MemoryLake memory{.files = store};
  Call call;
  std::optional<lake::Table> table;
  lake::Schema schema;
  KeyedWriter writer{{"id"}};
  std::string memo;
};

}  // namespace streammill::land::keyed_fixture
