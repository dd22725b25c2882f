#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "avro/binary.h"
#include "avro/schema.h"
#include "base/text.h"
#include "support/matchers.h"

namespace streammill::avro {
namespace {

using namespace std::string_literals;

std::string record_of(std::string_view fields) {
  return fmt(R"({{"type": "record", "name": "R", "fields": [{}]}})", fields);
}

std::optional<std::string> default_of(std::string_view type, std::string_view value) {
  const Schema schema(record_of(fmt(R"({{"name": "x", "type": {}, "default": {}}})", type, value)));
  return schema.root().fields[0].default_value;
}

TEST(AvroSchema, KeepsAttributesThatItDoesNotKnow) {
  const Schema schema(record_of(
      R"({"name": "ids", "field-id": 7, "type": {"type": "array", "items": "int",
          "element-id": 8, "connect.parameters": {"scale": "2"}}})"));
  const Field& field = schema.root().fields[0];
  EXPECT_EQ(field.attributes, (Attributes{{"field-id", "7"}}));
  EXPECT_EQ(field.type->attributes,
            (Attributes{{"element-id", "8"}, {"connect.parameters", R"({"scale":"2"})"}}));
}

TEST(AvroSchema, ResolvesNamesByTheNearestNamespace) {
  const Schema schema(R"({"type": "record", "name": "a.Outer", "namespace": "ignored", "fields": [
      {"name": "own", "type": {"type": "fixed", "name": "Id", "size": 1}},
      {"name": "other", "type": {"type": "record", "name": "Inner", "namespace": "b", "fields": [
          {"name": "own", "type": {"type": "fixed", "name": "Id", "size": 2}},
          {"name": "near", "type": "Id"}, {"name": "far", "type": "a.Id"},
          {"name": "bare", "type": {"type": "fixed", "name": "Id", "namespace": "", "size": 3}}]}},
      {"name": "again", "type": {"type": "Id"}}]})");
  std::vector<std::string> names;
  for (const Field& field : schema.root().fields[1].type->fields) names.push_back(field.type->name);
  EXPECT_THAT(names, testing::ElementsAre("b.Id", "b.Id", "a.Id", "Id"));
  EXPECT_EQ(schema.root().fields[2].type, schema.root().fields[0].type);
}

TEST(AvroSchema, TakesReferencesInAnyOrderAndMoreThanOnce) {
  const std::string id = R"({"type": "fixed", "name": "n.Id", "size": 4})";
  const std::string user =
      R"({"type": "record", "name": "n.User", "fields": [{"name": "id", "type": "Id"}]})";
  for (const auto& references : {std::vector{id, user}, std::vector{user, id, id}}) {
    const Schema schema(R"(["null", "n.User"])", references);
    EXPECT_EQ(schema.root().branches[1]->fields[0].type->size, 4);
  }
}

TEST(AvroSchema, EncodesDefaults) {
  EXPECT_EQ(default_of(R"("long")", "-65"), "\x81\x01");
  EXPECT_EQ(default_of(R"("bytes")", R"("\u00ff\u0000")"), "\x04\xff\0"s);
  EXPECT_EQ(default_of(R"("float")", R"("-Infinity")"), "\0\0\x80\xff"s);
  EXPECT_EQ(default_of(R"(["null", "string"])", R"("é")"), "\x02\x04é");
  EXPECT_EQ(default_of(R"({"type": "map", "values": "boolean"})", R"({"k": true})"),
            "\x02\x02k\x01\0"s);
  EXPECT_EQ(default_of(R"({"type": "record", "name": "P", "fields": [
      {"name": "a", "type": "int", "default": 1}, {"name": "b", "type": "int"}]})",
                       R"({"b": 2})"),
            "\x02\x04");
}

TEST(AvroSchema, CountsADefaultThatDoesNotFitAsNone) {
  EXPECT_EQ(default_of(R"("string")", "null"), std::nullopt);
  EXPECT_EQ(default_of(R"("int")", "2147483648"), std::nullopt);
  EXPECT_EQ(default_of(R"("bytes")", R"("€")"), std::nullopt);
  EXPECT_EQ(default_of(R"("R")", "{}"), std::nullopt);
}

TEST(AvroSchema, RefusesDefaultsThatMultiply) {
  std::string type = R"({"type": "record", "name": "T0", "fields": []})";
  for (int i = 1; i <= 60; ++i) {
    type = fmt(R"({{"type": "record", "name": "T{}", "fields": [
        {{"name": "a", "type": {}, "default": {{}}}},
        {{"name": "b", "type": "T{}", "default": {{}}}}]}})",
               i, type, i - 1);
  }
  EXPECT_THAT([&] { return Schema(type); }, throws(ErrorCode::invalid_schema, "defaults expand"));
}

TEST(AvroBinary, ReadsBackTheExtremes) {
  for (const std::int64_t number : {INT64_MIN, std::int64_t{-1}, std::int64_t{64}, INT64_MAX}) {
    Bytes out = Bytes::unlimited();
    append_long(number, out);
    WireReader in(out.view());
    EXPECT_EQ(read_long(in), number);
    EXPECT_EQ(in.left(), 0);
  }
}

}  // namespace
}  // namespace streammill::avro
