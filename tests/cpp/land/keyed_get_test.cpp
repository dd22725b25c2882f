#include <gtest/gtest.h>

#include <random>

#include "land/keyed_fixture.h"

namespace streammill::land::keyed_fixture {
namespace {

using lake::numbered_schema;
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
}  // namespace streammill::land::keyed_fixture
