#include <nlohmann/json.hpp>

#include "lake/format_fixture.h"
#include "lake/transform.h"
#include "lake/values.h"
#include "schema/join.h"

namespace streammill::lake {
namespace {

using arrow::field;
using testing::ElementsAre;
using Terms = std::vector<std::string>;

/// `json` is one value of `type`.
std::optional<std::string> transformed(const char* transform, const char* type,
                                       const std::string& json) {
  const auto array = unwrap(
      arrow::json::ArrayFromJSONString((*field_of_type("a", type))->type(), "[" + json + "]"));
  return Transform::parse(transform)->apply(value_at(*array, 0), *array->type());
}

TEST(Transforms, buckets_follow_the_hashes_in_the_specification) {
  const auto expect_hash = [](const char* type, const std::string& json, std::int32_t hash) {
    EXPECT_EQ(transformed("bucket[2147483647]", type, json), number_value(hash & INT32_MAX))
        << type;
  };
  expect_hash("int", "34", 2017239379);
  expect_hash("long", "34", 2017239379);
  expect_hash("decimal(9, 2)", R"("14.20")", -500754589);
  expect_hash("date", "17486", -653330422);
  expect_hash("time", "81068000000", -662762989);
  expect_hash("timestamp", R"("2017-11-16T22:31:08")", -2047944441);
  expect_hash("string", R"("iceberg")", 1210000089);
  expect_hash("binary", R"("\u0000\u0001\u0002\u0003")", -188683207);
  EXPECT_EQ(murmur3("\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"),
            1488055340);
}

TEST(Transforms, round_down_on_both_sides_of_zero) {
  for (const char* period : {"year", "month", "day", "hour"}) {
    EXPECT_EQ(transformed(period, "timestamp", "-1"), number_value(-1)) << period;
    EXPECT_EQ(transformed(period, "timestamp", "null"), std::nullopt);
  }
  EXPECT_EQ(transformed("month", "date", "17486"), number_value(574));
  EXPECT_EQ(transformed("year", "date", "2147483647"), number_value(5'881'580 - 1970));
  EXPECT_EQ(transformed("truncate[10]", "int", "-1"), number_value(-10));
  EXPECT_EQ(transformed("truncate[10]", "long", "19"), number_value(std::int64_t{10}));
  EXPECT_EQ(transformed("truncate[50]", "decimal(9, 2)", R"("10.65")"), decimal_value(1050));
  EXPECT_EQ(transformed("truncate[2]", "string", R"("é😀x")"), "é😀");
  EXPECT_EQ(transformed("void", "int", "1"), std::nullopt);
}

TEST(Values, compare_across_promotions) {
  EXPECT_TRUE(compare_values(number_value(-1), number_value(std::int64_t{0}), *arrow::int64()) < 0);
  EXPECT_TRUE(compare_values(number_value(1.5F), number_value(1.5), *arrow::float64()) == 0);
  EXPECT_TRUE(compare_values(decimal_value(-129), decimal_value(127), *arrow::decimal128(9, 0)) <
              0);
  EXPECT_TRUE(compare_values("z", "é", *arrow::utf8()) < 0);
  EXPECT_TRUE(compare_values("abc", number_value(1), *arrow::int32()) ==
              std::partial_ordering::unordered);
  EXPECT_EQ(value_at(*repeated(number_value(7), arrow::int64(), 3), 2),
            number_value(std::int64_t{7}));
}

class Partitions : public testing::Test {
 protected:
  Schema schema = numbered_schema({field("id", arrow::int64()), field("at", arrow::date32()),
                                   field("at_day", arrow::utf8()),
                                   field("s", arrow::struct_({field("zip", arrow::utf8())})),
                                   field("l", arrow::list(arrow::utf8()))});
};

TEST_F(Partitions, terms_are_read_and_spelled) {
  const auto spec = PartitionSpec::parse(Terms{"s.zip", " Days( at )", "bucket(16,id)"}, schema);
  EXPECT_THAT(spec.terms(schema), ElementsAre("s.zip", "day(at)", "bucket(16, id)"));
  EXPECT_EQ(spec.fields[1], (PartitionField{2, 1001, "at_day_1", "day"}));
  EXPECT_EQ(PartitionSpec::fields_from_json(spec.fields_to_json()), spec.fields);
  EXPECT_EQ(source_of_term("truncate(4, a,b)"), "a,b");
}

TEST_F(Partitions, bad_terms_say_why) {
  const auto expect_refusal = [&](const Terms& terms, const std::string& words) {
    EXPECT_THAT([&] { PartitionSpec::parse(terms, schema); },
                throws(ErrorCode::invalid_argument, words));
  };
  for (const char* term : {"", "week(at)", "bucket(id)", "bucket(0, id)", "day(at", "day()", ")"}) {
    expect_refusal({term}, "cannot partition by");
  }
  expect_refusal({"at_dey"}, "Did you mean 'at_day'");
  expect_refusal({"hour(at)"}, "of type date");
  expect_refusal({"l.element"}, "inside a list");
  expect_refusal({"year(at)", "day(at)"}, "Keep the finer one");
}

TEST_F(Partitions, a_field_under_a_null_struct_is_null) {
  const auto rows = rows_from_json(schema, R"([[1, 0, "", ["a"], []], [2, 0, "", null, []],
      [13, 0, "", ["a"], []], [4, 0, "", [null], []], [5, 0, "", ["a"], []]])");
  const auto groups = split_by_partition(
      *rows, PartitionSpec::parse(Terms{"s.zip", "truncate(10, id)"}, schema), schema);
  ASSERT_EQ(groups.size(), 3);
  EXPECT_THAT(groups[0].rows, ElementsAre(0, 4));
  EXPECT_THAT(groups[1].rows, ElementsAre(2));
  EXPECT_THAT(groups[2].rows, ElementsAre(1, 3));
  EXPECT_THAT(groups[2].partition.values, ElementsAre(std::nullopt, number_value(std::int64_t{0})));
}

TEST(Schemas, keep_their_marks_and_other_engines_comments) {
  const auto document = nlohmann::json::parse(R"({
    "type": "struct", "schema-id": 3, "identifier-field-ids": [1], "fields": [
      {"id": 1, "name": "a.b", "required": true, "type": "uuid", "doc": "streammill: the key"},
      {"id": 2, "name": "m", "required": false,
       "doc": "Notes streammill:{\"json\":[3],\"source-name\":\"M\"}",
       "type": {"type": "map", "key-id": 3, "key": "string", "value-id": 4, "value-required": true,
                "value": {"type": "list", "element-id": 5, "element-required": false,
                          "element": "string"}}}]})");
  const Schema schema = Schema::from_json(document);
  EXPECT_EQ(schema.to_json(), document);
  EXPECT_TRUE(is_uuid(*schema.find("a.b")));
  EXPECT_TRUE(has_json_marker(*schema.find("m.value.element")));
  EXPECT_FALSE(has_json_marker(*schema.find(3)));
  EXPECT_EQ(schema.path_of(5), "m.value.element");
  EXPECT_EQ(schema.highest_id(), 5);
  EXPECT_EQ(type_name(*schema.find(2)), "map<string, list<string>>");
}

TEST(Schemas, refuse_later_types_and_damage) {
  auto document = nlohmann::json::parse(
      R"({"fields": [{"id": 1, "name": "a", "required": true, "type": "timestamp_ns"}]})");
  const auto read = [&] { Schema::from_json(document); };
  EXPECT_THAT(read, throws(ErrorCode::unsupported_table, "'timestamp_ns'"));
  document["fields"][0].erase("type");
  EXPECT_THAT(read, throws(ErrorCode::unsupported_table, "damaged"));
  document["fields"][0]["type"] = "long";
  document["identifier-field-ids"] = 1;
  EXPECT_THAT(read, throws(ErrorCode::unsupported_table, "damaged"));
}

}  // namespace
}  // namespace streammill::lake
