#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/time.h"
#include "support/matchers.h"

namespace streammill {
namespace {

using namespace std::chrono_literals;

TEST(Text, utf8_check_rejects_overlong_surrogate_and_cut_sequences) {
  EXPECT_TRUE(is_utf8("plain ascii, then é, 漢 and 🙂"));
  for (const char* bad : {"\xff", "\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                          "12345678\xe6\xbc"}) {
    EXPECT_FALSE(is_utf8(bad)) << printable(bad);
  }
}

TEST(Text, printable_disarms_escapes_and_keeps_ordinary_text) {
  EXPECT_EQ(printable("é\x1b[2J\n\xc2\x9b\xff"), "é\\x1b[2J\\n\\u009b\\xff");
}

TEST(Text, suggestions_are_near_names_nearest_first) {
  const std::vector<std::string> known{"payments", "orders-v2", "orders"};
  EXPECT_EQ(did_you_mean("odrers", known), " Did you mean 'orders'?");
  EXPECT_EQ(did_you_mean("Order", known), " Did you mean 'orders' or 'orders-v2'?");
  EXPECT_EQ(did_you_mean("clicks", known), "");
}

TEST(Text, numbers_are_grouped) {
  EXPECT_EQ(with_commas(-123456), "-123,456");
  EXPECT_EQ(counted(1, "row"), "1 row");
  EXPECT_EQ(counted(1000000, "row"), "1,000,000 rows");
}

TEST(Time, durations_take_the_usual_spellings) {
  EXPECT_EQ(parse_duration("500ms"), 500ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration(" 1.5 Hours "), 90min);
  EXPECT_EQ(parse_duration("1H30M"), 90min);
  EXPECT_EQ(parse_duration("PT90.500S"), 90'500ms);
  EXPECT_EQ(parse_duration("P1DT30M"), 24h + 30min);
  for (const char* bad : {"", "10", "-5m", "1M", "1M 2d", "P1M", "P1MT1H", "PT", "5 parsecs",
                          "1.2.3s", "99999999999999w"}) {
    EXPECT_THAT([&] { parse_duration(bad); }, throws(ErrorCode::invalid_argument, "'10m'")) << bad;
  }
}

TEST(Time, times_are_utc_unless_they_say_otherwise) {
  const TimePoint now = parse_time("2026-08-09T07:12:00Z", {});
  EXPECT_EQ(now.time_since_epoch(), 1'786'259'520'000ms);
  EXPECT_EQ(format_time(now), "2026-08-09T07:12:00.000Z");
  EXPECT_EQ(parse_time("2026-08-09 07:12", {}), now);
  EXPECT_EQ(parse_time("2026-08-09T12:42:00+05:30", {}), now);
  EXPECT_EQ(parse_time("2026-08-09T07:12:00.0001Z", {}), now + 1ms);
  EXPECT_EQ(parse_time("1786259520000", {}), now);
  EXPECT_EQ(parse_time("2026-08-09", {}), now - 7h - 12min);
  EXPECT_EQ(parse_time("10 minutes ago", now), now - 10min);
  EXPECT_EQ(parse_time("10 Minutes Ago", now), now - 10min);
  for (const char* same : {"2026/08/09 07:12 utc", "2026-8-9 7:12", "2026-08-09 07:12:00 GMT"}) {
    EXPECT_EQ(parse_time(same, {}), now) << same;
  }
}

TEST(Time, ambiguous_times_are_refused) {
  for (const char* bad : {"01/02/2026", "2026-02-30", "2026-08-09T25:00", "1786259520", "600",
                          "202608090712", "20260809071200", "2026-08-091", "2026-08-09 7:12 PM"}) {
    EXPECT_THAT([&] { parse_time(bad, {}); }, throws(ErrorCode::invalid_argument, "'10m'")) << bad;
  }
}

TEST(Bytes, sizes_are_read_and_shown) {
  EXPECT_EQ(parse_bytes("512MB"), 512'000'000U);
  EXPECT_EQ(parse_bytes("1.5 GiB"), 1536 * mebibyte);
  EXPECT_EQ(parse_bytes("512Mi"), 512 * mebibyte);
  EXPECT_EQ(format_bytes(1536 * mebibyte), "1.5 GiB");
  EXPECT_THAT([] { parse_bytes("lots"); }, throws(ErrorCode::invalid_argument, "'lots'"));
}

TEST(Memory, a_budget_refuses_growth_and_gets_its_bytes_back) {
  const auto budget = std::make_shared<MemoryBudget>(mebibyte);
  {
    Bytes bytes(budget);
    bytes.append("kept");
    EXPECT_THAT([&] { bytes.extend(mebibyte); }, throws(ErrorCode::limit_exceeded, "1 MiB"));
    EXPECT_EQ(bytes.view(), "kept");
    EXPECT_GT(budget->used(), 0U);
  }
  EXPECT_EQ(budget->used(), 0U);
}

}  // namespace
}  // namespace streammill
