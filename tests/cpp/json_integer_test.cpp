#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/json.h"

namespace streammill {
namespace {

using nlohmann::json;

TEST(JsonInteger, GivesWhatFits) {
  EXPECT_EQ(integer_of<int>(json::parse("-2147483648")), INT32_MIN);
  EXPECT_EQ(integer_of<std::int64_t>(json::parse("9223372036854775807")), INT64_MAX);
}

TEST(JsonInteger, RefusesWhatACastWouldChange) {
  for (const char* text : {"2147483648", "-2147483649", "19223372036854775807", "1.5", "true"}) {
    EXPECT_THROW(integer_of<int>(json::parse(text)), json::exception) << text;
  }
  EXPECT_THROW(integer_of<std::size_t>(json::parse("-1")), json::exception);
  EXPECT_THROW(integer_of<std::int64_t>(json::parse("9223372036854775808")), json::exception);
}

}  // namespace
}  // namespace streammill
