#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "codec/protobuf/proto_file.h"
#include "support/matchers.h"

namespace streammill {
namespace {

using Path = std::vector<std::int64_t>;

ProtoFile compiled(const std::string& text, const std::map<std::string, std::string>& others = {}) {
  return ProtoFile({.content = text}, [&](const std::string& path) -> std::optional<ProtoSource> {
    if (!others.contains(path)) return std::nullopt;
    return ProtoSource{.content = others.at(path)};
  });
}

ProtoFile shop() {
  return compiled(R"(syntax = "proto3"; package shop; import "money.proto";
      enum Skipped { NONE = 0; }
      message Order { map<string, int32> counts = 1; message Line {} }
      message Basket { enum Skipped { NONE = 0; } message Line {} message Note {} })",
                  {{"money.proto", "package bank; message Money {} message Order {}"}});
}

TEST(ProtoFile, FindsMessagesByConfluentsIndexes) {
  const ProtoFile file = shop();
  EXPECT_THAT(file.messages(), testing::ElementsAre("shop.Order", "shop.Basket"));
  EXPECT_EQ(file.message_at_path(Path{1, 1}), "shop.Basket.Note");
  EXPECT_EQ(file.path_of("Note"), (Path{1, 1}));
  // Python counts the entry of the map, and Java does not.
  EXPECT_EQ(file.message_at_path(Path{0, 1}), "shop.Order.Line");
  EXPECT_EQ(file.message_at_path(Path{0, 0}), "shop.Order.Line");
  for (const Path& path : {Path{2}, Path{-1}, Path{1, 0, 0}, Path{}}) {
    EXPECT_THAT([&] { return file.message_at_path(path); },
                throws(ErrorCode::invalid_schema, "It has 'shop.Basket', "));
  }
}

TEST(ProtoFile, FindsMessagesByGluesIndex) {
  const ProtoFile file = shop();
  EXPECT_EQ(file.message_at_sorted_index(3), "shop.Order");
  EXPECT_EQ(file.sorted_index_of("Order.Line"), 5);
  EXPECT_THAT([&] { return file.message_at_sorted_index(6); }, throws(ErrorCode::invalid_schema));
}

TEST(ProtoFile, FindsMessagesByName) {
  const ProtoFile file = shop();
  EXPECT_EQ(file.message_named("Order"), "shop.Order");
  EXPECT_EQ(file.message_named(".bank.Order"), "bank.Order");
  EXPECT_EQ(file.message_named("Money"), "bank.Money");
  EXPECT_THAT([&] { return file.path_of("Money"); }, throws(ErrorCode::invalid_schema, "its own"));
  EXPECT_THAT([&] { return file.message_named("Line"); },
              throws(ErrorCode::invalid_schema, "any of 'shop.Basket.Line', 'shop.Order.Line'"));
}

TEST(ProtoFile, RefusesImportsThatNeverEnd) {
  EXPECT_THAT(
      [] { return compiled(R"(import "a";)", {{"a", R"(import "b";)"}, {"b", R"(import "a";)"}}); },
      throws(ErrorCode::invalid_schema, "at b: its import of 'a' leads back"));
  const ProtoImports endless = [](const std::string& path) {
    return ProtoSource{.content = fmt(R"(import "{}x";)", path)};
  };
  EXPECT_THAT([&] { return ProtoFile({.content = R"(import "x";)"}, endless); },
              throws(ErrorCode::invalid_schema, "limit of 100"));
}

TEST(ProtoFile, TakesAWellKnownNameWithOtherFieldsAsAnyMessage) {
  const auto codec = compiled(R"(syntax = "proto3"; package google.protobuf;
      message Timestamp { string seconds = 1; } message M { Timestamp at = 1; })")
                         .codec("M");
  EXPECT_EQ(codec->fields()[0]->type()->ToString(), "struct<seconds: string>");
}

TEST(ProtoFile, GivesAFieldThatWasAddedWhatAParserWould) {
  const auto codec = compiled(R"(message M {
      optional sint32 a = 1 [default = -3]; optional int32 b = 2; repeated int32 c = 3;
      required int32 d = 4; })")
                         .codec("M");
  const auto shown = [&](std::size_t field) {
    return (*arrow::MakeArray(codec->default_of(field))->GetScalar(0))->ToString();
  };
  EXPECT_EQ(shown(0), "-3");
  EXPECT_EQ(codec->default_of(1), nullptr);
  EXPECT_THAT(shown(2), testing::EndsWith("[]"));
  EXPECT_EQ(codec->default_of(3), nullptr);
}

}  // namespace
}  // namespace streammill
