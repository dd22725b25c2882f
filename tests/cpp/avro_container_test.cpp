#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "avro/binary.h"
#include "avro/container.h"
#include "base/text.h"
#include "support/matchers.h"

namespace streammill::avro {
namespace {

std::size_t count_objects(std::string_view file) {
  ContainerReader reader(file);
  std::size_t count = 0;
  reader.for_each([&](WireReader& in) {
    reader.skip(reader.type(), in);
    ++count;
  });
  return count;
}

TEST(AvroContainer, reads_the_files_of_other_writers) {
  const char* vectors = std::getenv("STREAMMILL_VECTORS");
  if (vectors == nullptr || !std::filesystem::is_directory(vectors)) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs the vectors";
    GTEST_SKIP() << "STREAMMILL_VECTORS names no folder of vectors";
  }
  const auto contents = [vectors](std::string_view name) {
    std::ostringstream text;
    text << std::ifstream(fmt("{}/avro/{}", vectors, name), std::ios::binary).rdbuf();
    return text.str();
  };
  for (const char* codec : {"", "-deflate", "-snappy", "-zstd"}) {
    const std::string file = contents(fmt("weather{}.avro", codec));
    std::string lines;
    ContainerReader(file).for_each([&](WireReader& in) {
      lines += fmt(R"({{"station":"{}",)", read_bytes(in));
      lines += fmt(R"("time":{},)", read_long(in));
      lines += fmt("\"temp\":{}}}\n", read_int(in));
    });
    EXPECT_EQ(trim(lines), trim(contents("weather.json"))) << codec;
  }
  EXPECT_EQ(count_objects(contents("withUnion.avro")), 3);
}

TEST(AvroContainer, reads_what_it_writes) {
  for (const std::size_t count : {0U, 1U, 1'000'000U}) {
    const std::string file =
        write_container(R"("int")", {{"a", "b"}}, count, std::string(count, 2));
    EXPECT_EQ(ContainerReader(file).metadata().at("a"), "b");
    EXPECT_EQ(count_objects(file), count);
    EXPECT_LT(file.size(), 10'000);
  }
}

TEST(AvroContainer, refuses_values_without_end) {
  EXPECT_THAT([] { count_objects(write_container(R"("null")", {}, SIZE_MAX / 4, "")); },
              throws(ErrorCode::invalid_argument, "take no bytes"));
  const char* endless =
      R"({"type": "record", "name": "a", "fields": [{"name": "b", "type": "a"}]})";
  EXPECT_THAT([&] { count_objects(write_container(endless, {}, 1, "")); },
              throws(ErrorCode::invalid_argument, "nested too deeply"));
}

TEST(AvroContainer, names_are_made_safe) {
  EXPECT_EQ(safe_name("order_id"), "order_id");
  EXPECT_EQ(safe_name("1st é.x"), "_1st_x20_xE9_x2Ex");
}

}  // namespace
}  // namespace streammill::avro
