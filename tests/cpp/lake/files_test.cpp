#include <arrow/array/array_nested.h>
#include <arrow/array/builder_primitive.h>

#include <random>

#include "lake/format_fixture.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using arrow::field;
using testing::ElementsAre;

class Files : public FormatTest {
 protected:
  void expect_rows(const Schema& schema, const std::string& json) {
    const auto found = read_back(schema.columns);
    EXPECT_TRUE(found->Equals(*rows_from_json(schema, json))) << found->ToString();
  }

  /// An id that counts up, and a column that does not compress.
  static std::shared_ptr<arrow::Table> many_rows(const Schema& schema, std::int64_t count) {
    arrow::Int64Builder ids;
    arrow::Int64Builder noise;
    std::mt19937_64 random(static_cast<std::uint64_t>(count));
    for (std::int64_t row = 0; row < count; ++row) {
      check(ids.Append(row));
      check(noise.Append(static_cast<std::int64_t>(random())));
    }
    return arrow::Table::Make(schema.columns, {unwrap(ids.Finish()), unwrap(noise.Finish())});
  }

  FileTask only_task(Table& table) {
    return plan_scan(table, table.metadata().head(), nullptr, call).at(0);
  }

  arrow::FieldVector two_longs = {field("id", arrow::int64()), field("noise", arrow::int64())};
};

TEST_F(Files, every_type_comes_back) {
  arrow::FieldVector fields;
  for (const char* type : {"long", "boolean", "int", "float", "double", "date", "time", "timestamp",
                           "timestamptz", "string", "binary", "fixed[2]", "uuid", "decimal(9, 2)",
                           "decimal(18, 0)", "decimal(38, 1)"}) {
    fields.push_back(*field_of_type(type, type));
  }
  fields.push_back(field("list", arrow::list(arrow::struct_({field("a", arrow::int32())}))));
  fields.push_back(field("map", arrow::map(arrow::utf8(), arrow::list(arrow::utf8()))));
  Table table = create(fields);
  const std::string rows = R"([
    [1, true, 2, 1.5, 2.5, -3, 4, -5, 6, "é", "b", "xy", "0123456789abcdef", "-1.25", "7",
     "-12345678901234567890123.4", [{"a": 1}, null], [["k", ["v", null]], ["l", null]]],
    [2, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null,
     null, null]])";
  append(table, rows);
  expect_rows(table.metadata().schema(), rows);
}

TEST_F(Files, fields_are_matched_by_id_at_every_depth) {
  const auto a = field("a", arrow::int32());
  const auto b = field("b", arrow::float32());
  Table table =
      create({field("id", arrow::int64()), field("s", arrow::struct_({a, b})),
              field("gone", arrow::struct_({a})), field("l", arrow::list(arrow::struct_({a, b})))});
  append(table, R"([[1, [1, 1.5], [9], [[2, 2.5]]], [2, null, null, null]])");

  const auto of = [](const char* label, const std::shared_ptr<arrow::DataType>& type, FieldId id) {
    return with_id(arrow::Field(label, type), id);
  };
  const Schema later{
      .columns = arrow::schema({
          of("l", arrow::list(of("element", arrow::struct_({of("c", arrow::float64(), 10)}), 8)),
             7),
          of("renamed",
             arrow::struct_({of("a", arrow::float64(), 4), of("new", arrow::utf8(), 20),
                             of("b", arrow::int64(), 3)}),
             2),
          of("gone", arrow::struct_({of("a", arrow::int32(), 21)}), 5),
          of("id", arrow::int64(), 22),
      })};
  expect_rows(later, R"([[[[2.5]], [1.5, null, 1], [null], null], [null, null, null, null]])");

  EXPECT_THAT([&] { read_back(arrow::schema({of("id", arrow::utf8(), 1)})); },
              throws(ErrorCode::unsupported_table, "which is no string"));
  EXPECT_EQ(read_back(arrow::schema(arrow::FieldVector()))->num_rows(), 2);
}

TEST_F(Files, a_required_field_may_be_null_only_under_a_null_struct) {
  Table table = create({field("id", arrow::int64(), false),
                        field("s", arrow::struct_({field("a", arrow::int32(), false)}))});
  const Schema schema = table.metadata().schema();
  const auto rows_with = [&](const std::string& json) {
    auto rows = rows_from_json(schema, json);
    rows->column(1)->chunk(0)->data()->child_data[0] =
        unwrap(arrow::json::ArrayFromJSONString(arrow::int32(), "[7, null]"))->data();
    return rows;
  };
  EXPECT_THAT([&] { write_rows(table, schema, *rows_with("[[1, [0]], [2, [0]]]"), call); },
              throws(ErrorCode::invalid_argument, "requires a value for 'a'"));
  EXPECT_THAT([&] { write(table, "[[null, [0]]]"); },
              throws(ErrorCode::invalid_argument, "requires a value for 'id'"));
  commit(table, {.added = write_rows(table, schema, *rows_with("[[1, [0]], [2, null]]"), call)},
         call);
  expect_rows(schema, "[[1, [7]], [2, null]]");
}

TEST_F(Files, statistics_bound_every_row_group) {
  const Table table = create(
      {field("id", arrow::int64()), field("text", arrow::utf8()), field("key", arrow::utf8()),
       field("zero", arrow::float64()), field("nan", arrow::float32()),
       field("price", arrow::decimal128(30, 0)), field("list", arrow::list(arrow::int32()))},
      {}, {{"write.parquet.row-group-limit", "1"}, {"streammill.key", R"(["key"])"}});
  const DataFile file = write(table, R"([
    [5, "ééééééééééééééééé", "a key of over sixteen letters", 0.0, NaN, "-129", [1]],
    [-7, null, null, null, 1.0, "128", []],
    [3, "ñññññññññññññññ\udbff\udfffz", null, null, null, null, null]])")
                            .at(0);

  EXPECT_EQ(file.split_offsets.size(), 3);
  EXPECT_EQ(file.split_offsets[0], 4);
  EXPECT_EQ(as_integer(*file.stats.at(1).lower), -7);
  EXPECT_EQ(as_integer(*file.stats.at(1).upper), 5);
  EXPECT_EQ(file.stats.at(2).lower, "éééééééééééééééé");
  EXPECT_EQ(file.stats.at(2).upper, "ññññññññññññññò");
  EXPECT_EQ(file.stats.at(2).values, 3);
  EXPECT_EQ(file.stats.at(2).nulls, 1);
  EXPECT_EQ(file.stats.at(3).upper, "a key of over sixteen letters");
  EXPECT_EQ(file.stats.at(4).lower, number_value(-0.0));
  EXPECT_EQ(file.stats.at(4).upper, number_value(0.0));
  EXPECT_EQ(file.stats.at(4).nans, 0);
  EXPECT_EQ(file.stats.at(5).nans, 1);
  EXPECT_EQ(file.stats.at(5).upper, std::nullopt);
  EXPECT_EQ(file.stats.at(6).lower, "\xFF\x7F");
  EXPECT_EQ(file.stats.at(6).upper, std::string("\x00\x80", 2));
  EXPECT_EQ(file.stats.at(8).lower, std::nullopt);
}

TEST_F(Files, a_value_too_long_for_the_footer_leaves_no_bounds) {
  const Table table = create({field("id", arrow::int64()), field("text", arrow::utf8())}, {},
                             {{"write.parquet.row-group-limit", "1"}});
  const DataFile file = write(table, R"([[1, "a"], [2, ")" + std::string(5000, 'z') + "\"]]").at(0);
  EXPECT_EQ(file.stats.at(2).upper, std::nullopt);
  EXPECT_EQ(file.stats.at(2).nulls, 0);
}

TEST_F(Files, large_writes_are_cut_into_files_in_order) {
  Table table = create(two_longs, {}, {{"write.target-file-size-bytes", "1000000"}});
  const Schema schema = table.metadata().schema();
  const auto rows = many_rows(schema, 400'000);
  const auto files = write_rows(table, schema, *rows, call);
  EXPECT_THAT(files.size(), testing::AllOf(testing::Ge(3), testing::Le(6)));
  commit(table, {.added = files}, call);
  EXPECT_TRUE(read_back()->Equals(*rows));
}

TEST_F(Files, take_fetches_only_the_row_groups_that_it_needs) {
  Table table = create(two_longs, {}, {{"write.parquet.row-group-limit", "30000"}});
  const Schema schema = table.metadata().schema();
  const auto rows = many_rows(schema, 600'000);
  commit(table, {.added = write_rows(table, schema, *rows, call)}, call);
  EXPECT_TRUE(read_back()->Equals(*rows));

  const FileTask task = only_task(table);
  const std::int64_t before = memory.files->bytes_read;
  FileReader reader(table, task, schema.columns, call);
  EXPECT_EQ(reader.next(call).positions.back(), 29'999);
  const Ids wanted = {0, 29'999, 30'000, 599'999};
  EXPECT_EQ(ids_in(*reader.take(wanted, call)), wanted);
  EXPECT_EQ(reader.next(call).positions.front(), 30'000);
  EXPECT_LT(memory.files->bytes_read - before, task.data->file.bytes / 3);
}

TEST_F(Files, a_small_file_has_a_small_bloom_filter) {
  Table table = create(two_longs);
  const std::int64_t plain = write(table, "[[1, 2]]").at(0).bytes;
  table.update({.set_properties = {{"write.parquet.bloom-filter-enabled.column.id", "true"}}},
               call);
  EXPECT_THAT(write(table, "[[1, 2]]").at(0).bytes - plain,
              testing::AllOf(testing::Gt(0), testing::Lt(200)));
}

TEST_F(Files, deletes_apply_within_their_partition_and_not_to_later_files) {
  Table table = create({field("id", arrow::int64()), field("region", arrow::utf8())}, {"region"});
  const auto first = write(table, R"([[1, "eu"], [2, "us"], [3, "eu"], [4, "eu"]])");
  const auto second = write(table, R"([[5, "eu"], [6, "eu"]])");
  const auto later = write(table, R"([[7, "eu"]])");
  const DataFile of_many =
      write_deletes(table, {{first[0].path, {0, 2}}, {first[1].path, {0}}, {later[0].path, {0}}},
                    first[0].partition, call);
  const DataFile of_one = write_deletes(table, {{second[0].path, {1}}}, second[0].partition, call);
  EXPECT_EQ(of_one.referenced_file, second[0].path);
  EXPECT_EQ(of_one.stats.at(deleted_path_id).upper, second[0].path);

  commit(table, {.added = first}, call);
  commit(table, {.added = {second[0], of_many, of_one}}, call);
  commit(table, {.added = later}, call);
  EXPECT_THAT(ids(), ElementsAre(3, 2, 5, 7));
}

TEST_F(Files, what_cannot_be_read_correctly_is_refused) {
  Table table = create(two_longs);
  const auto expect_refusal = [&](const auto& spoil, const std::string& words) {
    auto files = write(table, "[[1, 2]]");
    spoil(files[0]);
    commit(table, {.added = files, .removes_all = true}, call);
    EXPECT_THAT([&] { ids(); }, throws(ErrorCode::unsupported_table, words));
  };
  expect_refusal([](DataFile& file) { file.content = Content::equality_deletes; }, "equality");
  expect_refusal([](DataFile& file) { file.format = "ORC"; }, "only Parquet");
  expect_refusal([](DataFile& file) { file.key_metadata = "key"; }, "encrypted");
  expect_refusal([](DataFile& file) { file.rows = 2; }, "the 2 rows");
  expect_refusal([](DataFile& file) { file.bytes += 1; }, "its size");
}

TEST_F(Files, a_damaged_page_is_an_error) {
  Table table = create(two_longs);
  const Schema schema = table.metadata().schema();
  const auto files = write_rows(table, schema, *many_rows(schema, 1000), call);
  commit(table, {.added = files}, call);
  std::string bytes = memory.files->read(files[0].path, std::nullopt, call)->ToString();
  bytes[bytes.size() / 2] ^= 1;
  memory.files->write(files[0].path, bytes, call);
  EXPECT_THAT([&] { ids(); }, throws(ErrorCode::unsupported_table, files[0].path));
}

}  // namespace
}  // namespace streammill::lake
