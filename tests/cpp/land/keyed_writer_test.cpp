#include <gtest/gtest.h>

#include <random>

#include "land/keyed_fixture.h"

namespace streammill::land::keyed_fixture {
namespace {

using lake::numbered_schema;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr std::int64_t second = 1'000'000;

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
  ids.reserve(150'010);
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

}  // namespace
}  // namespace streammill::land::keyed_fixture
