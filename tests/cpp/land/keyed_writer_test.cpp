#include "land/keyed_writer.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/arrow_status.h"
#include "base/text.h"
#include "lake/format_fixture.h"
#include "lake/get.h"

namespace streammill::land {
namespace {

using lake::numbered_schema;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr std::int64_t second = 1'000'000;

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
std::shared_ptr<arrow::RecordBatch> batch_of(const std::shared_ptr<arrow::Schema>& columns,
                                             const std::string& json) {
  const auto rows =
      unwrap(lake::rows_from_json({.columns = columns}, json)->CombineChunksToBatch());
  return arrow::RecordBatch::Make(columns, rows->num_rows(), rows->columns());
}

std::string text_of(const arrow::RecordBatch& rows, std::int64_t row) {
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
    return numbered_schema(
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

bool every_file(const lake::DataFile&) { return true; }

/// A database, and the changes that Debezium would send for it.
class Database {
 public:
  explicit Database(std::uint64_t seed) : chance_(seed) {}

  std::vector<Event> change(std::uint64_t count) {
    events_.clear();
    while (events_.size() < count) step();
    return events_;
  }

  [[nodiscard]] Rows rows() const {
    Rows found;
    for (const auto& [id, row] : rows_) found.emplace(id, fmt("{} {}", row.first, row.second));
    return found;
  }

 private:
  std::int64_t below(std::uint64_t limit) { return static_cast<std::int64_t>(chance_() % limit); }

  void send(Event event) {
    event.partition = static_cast<int>(event.id % 3);
    event.position = position_;
    events_.push_back(std::move(event));
  }

  void step() {
    const std::int64_t id = below(40);
    const std::int64_t other = below(40);
    const std::int64_t kind = below(100);
    const std::int64_t value = ++position_;
    if (kind == 0) {
      rows_.clear();
      send({.action = Action::truncate, .id = id});
    } else if (kind < 30 || !rows_.contains(id)) {
      rows_[id] = {value, fmt("t{}", value)};
      send({.id = id, .value = value, .text = rows_[id].second});
    } else if (kind < 50) {
      rows_.erase(id);
      send({.action = Action::erase, .id = id});
    } else if (kind < 80 || rows_.contains(other)) {
      rows_[id].first = value;
      send({.id = id, .value = value, .text = std::nullopt});
    } else {
      rows_[other] = {value, rows_[id].second};
      rows_.erase(id);
      send({.action = Action::erase, .id = id});
      send({.id = other, .value = value, .text = std::nullopt, .former_id = id});
    }
  }

  std::mt19937_64 chance_;
  std::int64_t position_ = 0;
  std::map<std::int64_t, std::pair<std::int64_t, std::string>> rows_;
  std::vector<Event> events_;
};

/// In another order across partitions, and the same along each.
std::vector<Event> interleaved(std::vector<Event> events, std::mt19937_64& chance) {
  for (std::size_t swaps = events.size() * events.size(); swaps > 0 && events.size() > 1; --swaps) {
    const std::size_t at = chance() % (events.size() - 1);
    if (events[at].partition != events[at + 1].partition) std::swap(events[at], events[at + 1]);
  }
  return events;
}

TEST_F(KeyedTable, follows_a_database_through_compactions_rivals_and_restarts) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<std::vector<std::string>> layouts{{}, {"region"}, {"bucket(4, id)"}};
    create(event_schema(), {"id"}, layouts[seed % 3]);
    std::mt19937_64 chance(seed);
    Database database(seed);
    KeyedWriter rival({"id"});

    for (int round = 0; round < 20; ++round) {
      const auto groups = groups_of(interleaved(database.change(1 + (chance() % 25)), chance));
      if (chance() % 5 == 0)
        lake::discard(*table, writer.write(*table, schema, groups, memo, call).files);
      if (chance() % 4 == 0) compact([&](const lake::DataFile&) { return chance() % 2 == 0; });
      if (chance() % 10 == 0) writer = KeyedWriter({"id"});
      ASSERT_THAT(commit(groups, chance() % 6 == 0 ? rival : writer).rejections, IsEmpty());

      const Rows expected = database.rows();
      ASSERT_EQ(rows(), expected);
      const auto id = static_cast<std::int64_t>(chance() % 40);
      ASSERT_EQ(get(id), expected.contains(id) ? expected.find(id)->second : "none");
    }
  }
}

TEST_F(KeyedTable, writes_the_last_change_and_one_delete_file_for_each_old_partition) {
  create(event_schema(), {"id"}, {"region"});
  const auto first = apply({{.id = 1, .value = 5}, {.id = 1, .value = 0}, {.id = 2, .value = 1}});
  EXPECT_EQ(first.rows, 2);
  EXPECT_EQ(first.files.size(), 2U);
  apply({{.id = 3, .value = 3}});

  std::multimap<lake::Content, std::int64_t> files;
  for (const auto& file :
       apply({{.id = 1, .value = 2}, {.id = 2, .value = 2}, {.id = 3, .value = 2}}).files)
    files.emplace(file.content, file.rows);
  EXPECT_THAT(files,
              ElementsAre(Pair(lake::Content::data, 3), Pair(lake::Content::position_deletes, 2),
                          Pair(lake::Content::position_deletes, 1)));
  EXPECT_THAT(apply({{.action = Action::erase, .id = 9}}).files, IsEmpty());
}

TEST_F(KeyedTable, orders_the_changes_to_a_key_that_moved_partition_by_their_stamps) {
  apply({{.id = 1, .value = 3, .text = std::nullopt, .partition = 1, .position = 3},
         {.action = Action::erase, .id = 2, .partition = 1, .position = 4},
         {.id = 1, .value = 1, .text = "kept", .position = 1},
         {.id = 2, .position = 2}});
  apply({{.id = 3, .value = 2, .partition = 1, .time = 2 * second},
         {.id = 3, .value = 1, .time = second},
         // Along a partition, stamps do not count.
         {.id = 4, .value = 1, .time = 9 * second},
         {.id = 4, .value = 2, .time = 8 * second}});
  EXPECT_THAT(rows(), ElementsAre(Pair(1, "3 kept"), Pair(3, "2 "), Pair(4, "2 ")));
}

TEST_F(KeyedTable, removes_every_row_of_a_key_that_someone_appended) {
  apply({{.id = 1}, {.id = 2}, {.id = 3}});
  append(R"([[0,0,0,1,7,0,"a"], [0,0,0,2,7,0,"a"], [0,0,0,2,8,0,"a"], [0,0,0,null,9,0,"a"]])");
  apply({{.id = 4}});
  compact([](const lake::DataFile& file) { return file.rows == 3; });
  apply({{.id = 1, .value = 5}});
  writer = KeyedWriter({"id"});
  apply({{.action = Action::erase, .id = 2}});
  EXPECT_THAT(rows(), ElementsAre(Pair(0, "9 a"), Pair(1, "5 "), Pair(3, "0 "), Pair(4, "0 ")));
}

TEST_F(KeyedTable, reads_only_what_a_compaction_added_unless_it_lost_rows) {
  std::vector<Event> many(3000);
  for (std::int64_t id = 0; Event& event : many) event.id = ++id * 7'919'993;
  apply(many);
  apply({{.id = 1}});
  apply({{.id = 2}});
  const auto write = [&] { writer.write(*table, schema, groups_of({{.id = 3}}), memo, call); };
  EXPECT_EQ(bytes_read_by(write), 0);

  const auto is_small = [](const lake::DataFile& file) { return file.rows < 10; };
  compact(is_small);
  const std::int64_t following = bytes_read_by(write);
  compact(is_small, true);
  EXPECT_LT(following * 3, bytes_read_by(write));
  EXPECT_EQ(writer.index_size().keys, 3000U);
}

TEST_F(KeyedTable, forgets_a_table_that_was_made_again) {
  apply({{.id = 1}});
  KeyedWriter old = std::move(writer);
  create(event_schema(), {"id"});
  EXPECT_EQ(commit(groups_of({{.id = 1}}), old).files.size(), 1U);
}

TEST_F(KeyedTable, splits_a_large_batch_into_files_that_one_step_can_rewrite) {
  create(numbered_schema({arrow::field("id", arrow::int64())}), {"id"});
  std::vector<std::string> ids;
  for (int id = 0; id < 150'010; ++id) ids.push_back(fmt("[{}]", id));
  EXPECT_THAT(apply(Action::put, fmt("[{}]", join(ids, ","))).files,
              ElementsAre(testing::Field(&lake::DataFile::rows, 150'000),
                          testing::Field(&lake::DataFile::rows, 10)));
  apply(Action::erase, "[[149999], [150003]]");
  for (const int id : {149'998, 149'999, 150'000, 150'003}) {
    const bool is_erased = id == 149'999 || id == 150'003;
    EXPECT_EQ(get(schema.columns->fields(), std::to_string(id)) == nullptr, is_erased) << id;
  }
}

TEST_F(KeyedTable, takes_keys_of_every_type_that_is_not_nested) {
  struct Case {
    std::shared_ptr<arrow::DataType> type;
    std::string one;
    std::string other;
  };
  for (const auto& [type, one, other] : std::vector<Case>{
           {arrow::boolean(), "true", "false"},
           {arrow::int32(), "-1", "1"},
           {arrow::float32(), "1.5", "2.5"},
           {arrow::float64(), "NaN", "0.1"},
           {arrow::decimal128(5, 2), R"("-1.50")", R"("1.50")"},
           {arrow::decimal128(15, 2), R"("-1.50")", R"("1.50")"},
           {arrow::decimal128(30, 2), R"("-1.50")", R"("1.50")"},
           {arrow::date32(), "-1", "20000"},
           {arrow::time64(arrow::TimeUnit::MICRO), "1", "2"},
           {arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), "-1", "1767225600000000"},
           {arrow::utf8(), R"("")", R"("é, and longer than a bound is kept")"},
           {arrow::binary(), R"("a")", R"("ab")"},
           {arrow::fixed_size_binary(2), R"("ab")", R"("é")"}}) {
    SCOPED_TRACE(type->ToString());
    create(numbered_schema({arrow::field("k", type), arrow::field("v", arrow::int64())}), {"k"});
    apply(Action::put, fmt("[[{},1],[{},2]]", one, other));
    writer = KeyedWriter({"k"});
    apply(Action::put, fmt("[[{},3]]", one));
    EXPECT_EQ(row_count(), 2);
    for (const auto& [key, value] : {std::pair(one, 3), std::pair(other, 2)}) {
      const auto row = get({arrow::field("k", type)}, key);
      ASSERT_TRUE(row);
      EXPECT_EQ(arrow::Int64Array(row->column_data(1)).Value(0), value);
    }
  }
}

TEST_F(KeyedTable, keeps_the_parts_of_a_key_apart_and_follows_their_promotion) {
  const auto columns = [](const auto& number, int precision) {
    return numbered_schema({arrow::field("a", arrow::utf8()), arrow::field("b", arrow::utf8()),
                            arrow::field("n", number),
                            arrow::field("d", arrow::decimal128(precision, 1))});
  };
  create(columns(arrow::int32(), 5), {"a", "b", "n", "d"}, {"n"});
  apply(Action::put, R"([["ab","",-1,"-0.5"], ["a","b",-1,"-0.5"], ["a","b",2,"-0.5"]])");
  schema = columns(arrow::int64(), 25);
  schema.id = 1;
  apply(Action::erase, R"([["ab","",-1,"-0.5"]])");
  EXPECT_EQ(row_count(), 2);
  EXPECT_TRUE(get(schema.columns->fields(), R"("a","b",-1,"-0.5")"));
  EXPECT_FALSE(get(schema.columns->fields(), R"("ab","",-1,"-0.5")"));
  EXPECT_FALSE(get(schema.columns->fields(), R"("a","b",4294967295,"-0.5")"));
}

TEST_F(KeyedTable, refuses_a_key_that_is_missing_or_nested) {
  writer = KeyedWriter({"idd"});
  EXPECT_THAT([&] { apply({{.id = 1}}); },
              throws(ErrorCode::invalid_argument, "Did you mean 'id'"));
  create(numbered_schema({arrow::field("k", arrow::list(arrow::int64()))}), {"k"});
  EXPECT_THAT([&] { apply(Action::put, "[[[1]]]"); },
              throws(ErrorCode::invalid_argument, "not nested"));
}

TEST_F(KeyedTable, rejects_a_change_that_has_no_value_to_keep) {
  apply({{.id = 1, .text = "kept"}, {.id = 2, .text = "gone"}});
  const auto written = apply({{.id = 1, .value = 1, .text = std::nullopt},
                              {.action = Action::erase, .id = 2},
                              {.id = 2, .value = 1, .text = std::nullopt},
                              {.id = 3, .value = 1, .text = std::nullopt, .former_id = 9},
                              {.id = 3, .value = 2, .text = std::nullopt}});
  const auto reason = HasSubstr("leaves out 'text' as unchanged");
  EXPECT_THAT(written.rejections, ElementsAre(Pair(2, reason), Pair(3, reason), Pair(4, reason)));
  EXPECT_THAT(rows(), ElementsAre(Pair(1, "1 kept")));
}

TEST_F(KeyedTable, finds_a_former_key_that_was_deleted_and_used_again) {
  apply({{.id = 1, .text = "older", .position = 1}});
  apply({{.id = 1, .text = "wanted", .position = 2}});
  apply({{.action = Action::erase, .id = 1, .position = 3}});
  compact(every_file);
  apply({{.id = 1, .text = "newer", .position = 4}});
  apply({{.id = 1, .text = "newest", .position = 5},
         {.id = 2, .text = std::nullopt, .former_id = 1, .partition = 1, .position = 3}});
  EXPECT_THAT(rows(), ElementsAre(Pair(1, "0 newest"), Pair(2, "0 wanted")));
}

TEST_F(KeyedTable, follows_a_former_key_along_a_long_chain_and_not_around_a_circle) {
  std::vector<Event> events{{.id = 2, .text = std::nullopt, .former_id = 1, .partition = 1},
                            {.id = 3, .text = std::nullopt, .former_id = 4, .partition = 1},
                            {.id = 4, .text = std::nullopt, .former_id = 3},
                            {.id = 1, .text = "first"}};
  events.resize(20'000, {.id = 1, .text = std::nullopt});
  EXPECT_EQ(apply(events).rejections.size(), 2U);
  EXPECT_THAT(rows(), ElementsAre(Pair(1, "0 first"), Pair(2, "0 first")));
}

TEST_F(KeyedTable, keeps_the_columns_that_a_patch_does_not_name) {
  apply({{.id = 1, .value = 1, .text = "kept"}});
  auto groups = groups_of({{.id = 1, .value = 2, .text = "ignored", .time = 9}});
  groups[0].patches[0] = {"id", "value"};
  commit(groups, writer);
  EXPECT_EQ(get(1), "2 kept");
  EXPECT_EQ(read()[0]->column_data(1)->GetValues<std::int64_t>(1)[0], 9);
}

TEST_F(KeyedTable, a_truncate_spares_what_came_after_it_in_other_partitions) {
  apply({{.id = 1, .position = 1},
         {.id = 2, .partition = 1, .position = 2},
         {.id = 3, .text = "a", .partition = 1, .position = 11},
         {.id = 4, .text = "b", .partition = 1, .position = 12},
         {.id = 5, .partition = 1, .position = 13}});
  const auto written =
      apply({{.id = 6, .partition = 2, .position = 14},
             {.id = 7, .position = 99},
             {.action = Action::truncate, .position = 10},
             {.id = 8, .partition = 3, .position = 3},
             {.id = 4, .value = 1, .text = std::nullopt, .partition = 1, .position = 15},
             {.action = Action::erase, .id = 5, .partition = 1, .position = 16},
             {.id = 1, .text = std::nullopt, .position = 17}});
  EXPECT_EQ(written.rows, 2);
  EXPECT_THAT(written.rejections, ElementsAre(testing::Key(6)));
  EXPECT_THAT(rows(), ElementsAre(Pair(3, "0 a"), Pair(4, "1 b"), Pair(6, "0 ")));

  apply({{.id = 3, .value = 2, .partition = 1, .position = 18}});
  EXPECT_THAT(rows(), ElementsAre(Pair(3, "2 "), Pair(4, "1 b"), Pair(6, "0 ")));
}

TEST_F(KeyedTable, a_truncate_reads_no_file_that_is_wholly_before_it) {
  apply({{.id = 1, .partition = 1, .position = 1}});
  const auto groups = groups_of({{.action = Action::truncate, .position = 2}});
  KeyedWriter::Written written;
  EXPECT_EQ(bytes_read_by([&] { written = writer.write(*table, schema, groups, memo, call); }), 0);
  EXPECT_TRUE(written.removes_all);
  EXPECT_THAT(written.files, IsEmpty());
}

TEST_F(KeyedTable, skips_what_came_before_a_truncate_until_its_partition_has_passed_it) {
  apply({{.action = Action::truncate, .position = 10}});
  apply({{.id = 1, .partition = 1, .position = 5}, {.id = 2, .position = 6}});
  writer = KeyedWriter({"id"});
  apply({{.id = 3, .partition = 1, .position = 11}, {.id = 4, .partition = 2, .position = 7}});
  apply({{.action = Action::truncate, .partition = 2, .position = 8},
         {.id = 5, .partition = 1, .position = 1},
         {.id = 6, .partition = 3, .position = 1, .time = 3600 * second}});
  EXPECT_THAT(rows(),
              ElementsAre(testing::Key(2), testing::Key(3), testing::Key(5), testing::Key(6)));
}

TEST_F(KeyedTable, orders_a_truncate_by_time_where_positions_cannot_tell) {
  apply({{.id = 1, .partition = 1, .time = 99 * second},
         {.id = 2, .partition = 1, .time = 101 * second},
         {.id = 3, .partition = 2, .position = 5, .time = 101 * second},
         // From before the database was restored.
         {.id = 4, .partition = 3, .position = 900, .time = second}});
  apply({{.id = 5, .partition = 4, .time = 100 * second},
         {.action = Action::truncate, .position = 5, .time = 100 * second},
         {.id = 6, .partition = 5, .time = 100 * second}});
  EXPECT_THAT(rows(), ElementsAre(testing::Key(2), testing::Key(3), testing::Key(6)));
}

TEST_F(KeyedTable, refuses_a_memo_that_it_cannot_read) {
  for (const char* text : {"{", "[]", R"({"version":2})"}) {
    memo = text;
    EXPECT_THAT([&] { apply({{.id = 1}}); }, throws(ErrorCode::unsupported_table, "--rebuild"));
  }
}

TEST_F(KeyedTable, a_failure_at_any_step_leaves_no_file_and_spoils_nothing) {
  create(event_schema(), {"id"}, {"region"});
  apply({{.id = 1, .text = "a"}, {.id = 2, .value = 1, .text = "b"}});
  compact(every_file);
  const auto groups =
      groups_of({{.id = 1, .value = 4, .text = std::nullopt}, {.id = 2, .value = 5}});
  const auto files = [&] { return memory.lake.files->list(table->metadata().location, call); };
  const auto before = files();

  int steps = 0;
  for (bool has_failed = true; has_failed; ++steps) {
    store->calls_left = steps;
    try {
      lake::discard(*table, writer.write(*table, schema, groups, memo, call).files);
      has_failed = false;
    } catch (const Error&) {
      ASSERT_EQ(files(), before);
    }
  }
  EXPECT_GT(steps, 5) << "a read, two files of rows and two of deletes should each have failed";
  store->calls_left = -1;
  commit(groups, writer);
  EXPECT_THAT(rows(), ElementsAre(Pair(1, "4 a"), Pair(2, "5 ")));
}

using Get = KeyedTable;

TEST_F(Get, reads_a_small_part_of_a_large_table) {
  create(numbered_schema({arrow::field("id", arrow::int64()), arrow::field("text", arrow::utf8())}),
         {"id"});
  set_property("write.parquet.row-group-limit", "4096");
  // Every row group spans nearly all the keys, so statistics rule out nothing.
  const auto key_of = [](std::int64_t number) { return number * 48'271 % 1'000'003; };
  const auto text_for = [](std::int64_t number) {
    std::mt19937_64 chance(static_cast<std::uint64_t>(number));
    return fmt("{:x}{:x}{:x}{:x}{:x}{:x}", chance(), chance(), chance(), chance(), chance(),
               chance());
  };
  for (std::int64_t first = 0; first < 160'000; first += 80'000) {
    std::vector<std::string> some;
    for (std::int64_t number = first; number < first + 80'000; ++number)
      some.push_back(fmt(R"([{},"{}"])", key_of(number), text_for(number)));
    apply(Action::put, fmt("[{}]", join(some, ",")));
  }
  const std::int64_t whole = bytes_read_by([&] { read(); });

  for (const std::int64_t number : {0, 79'999, 80'000, 123'456, 170'000}) {
    table = lake::Table::open(memory.lake, table->name(), call);
    std::shared_ptr<arrow::RecordBatch> row;
    const auto look = [&] {
      row = get({schema.columns->field(0)}, std::to_string(key_of(number)));
    };
    EXPECT_LT(bytes_read_by(look), whole / 8);
    ASSERT_EQ(row != nullptr, number < 160'000);
    if (!row) continue;
    EXPECT_EQ(arrow::StringArray(row->column_data(1)).GetView(0), text_for(number));
  }
}

TEST_F(Get, looks_into_a_large_file_of_deletes) {
  create(numbered_schema({arrow::field("id", arrow::int64())}), {"id"});
  set_property("write.parquet.compression-codec", "uncompressed");
  std::vector<std::string> all;
  std::vector<std::string> even;
  for (int id = 0; id < 100'000; ++id) {
    all.push_back(fmt("[{}]", id));
    if (id % 2 == 0) even.push_back(all.back());
  }
  apply(Action::put, fmt("[{}]", join(all, ",")));
  ASSERT_GT(apply(Action::erase, fmt("[{}]", join(even, ","))).files.at(0).bytes, 256 * 1024);
  for (const int id : {0, 1, 70'000, 70'001, 99'998, 99'999})
    EXPECT_EQ(get(schema.columns->fields(), std::to_string(id)) != nullptr, id % 2 == 1) << id;
}

TEST_F(Get, opens_no_file_of_another_partition) {
  create(event_schema(), {"id"}, {"bucket(16, id)"});
  std::vector<Event> events(500);
  for (std::int64_t id = 0; Event& event : events) event.id = ++id * 2;
  apply(events);
  EXPECT_EQ(get(5000), "none");
  // The statistics of nearly every file span the key, so only its bucket rules them out.
  const std::int64_t before = store->reads;
  EXPECT_EQ(get(501), "none");
  EXPECT_EQ(store->reads - before, 1);
}

TEST_F(Get, gives_the_latest_event_where_every_one_is_kept) {
  set_property(lake::property::cdc, "append");
  append(R"([[0,5,0,1,30,0,"a"], [0,9,0,1,10,0,"b"], [0,9,0,1,20,0,"c"], [0,6,0,1,30,0,"d"]])");
  append(R"([[0,8,0,1,null,0,"e"], [0,1,0,1,30,0,"f"], [0,99,0,2,99,0,"g"]])");
  EXPECT_EQ(get(1), "20 c");
  set_property(lake::property::event_time, "value");
  EXPECT_EQ(get(1), "30 d");
  append(R"([[0,6,0,1,30,0,"h"]])");
  EXPECT_EQ(get(1), "30 h");
}

TEST_F(Get, reads_an_earlier_version) {
  EXPECT_EQ(get(1), "none");
  apply({{.id = 1, .text = "then"}});
  const lake::SnapshotId then = table->metadata().head()->id;
  apply({{.action = Action::erase, .id = 1}});
  EXPECT_EQ(get(1), "none");
  EXPECT_EQ(get(1, then), "0 then");
  EXPECT_THAT([&] { get(1, 5); }, throws(ErrorCode::invalid_argument, "has no version 5"));
}

TEST_F(Get, fits_the_key_or_says_why_it_cannot) {
  apply({{.id = 7}});
  const auto text = arrow::field("id", arrow::utf8());
  EXPECT_TRUE(get({text}, R"("7")"));
  EXPECT_TRUE(get({arrow::field("id", arrow::uint8())}, "7"));
  const auto refusal = [](const char* words) { return throws(ErrorCode::invalid_argument, words); };
  EXPECT_THAT([&] { get({text}, R"("seven")"); }, refusal("seven"));
  EXPECT_THAT([&] { get({text}, "null"); }, refusal("cannot be null"));
  EXPECT_THAT([&] { get({text->WithName("key")}, "null"); }, refusal("is (id): give one value"));
  table->update({.removed_properties = {std::string(lake::property::key)}}, call);
  EXPECT_THAT([&] { get(7); }, refusal("has no key"));
}

}  // namespace
}  // namespace streammill::land
