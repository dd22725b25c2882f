#include "jobs/cron.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/matchers.h"

namespace streammill::jobs {
namespace {

using testing::ElementsAre;

/// The next times after `start`, in UTC and to the minute.
std::vector<std::string> times(const Cron& cron, std::string_view start, int count) {
  std::vector<std::string> found;
  for (TimePoint time = parse_time(start, {}); std::ssize(found) < count;) {
    time = cron.after(time);
    found.push_back(format_time(time).substr(0, 16));
  }
  return found;
}

std::vector<std::string> times(std::string_view expression, int count) {
  return times(Cron(expression, "UTC"), "2027-01-01T00:00", count);  // A Friday.
}

TEST(Cron, takes_lists_ranges_steps_and_names) {
  EXPECT_THAT(times("* * * * *", 2), ElementsAre("2027-01-01T00:01", "2027-01-01T00:02"));
  EXPECT_THAT(times("*/25 * * * *", 3),
              ElementsAre("2027-01-01T00:25", "2027-01-01T00:50", "2027-01-01T01:00"));
  EXPECT_THAT(times("5/30 1-5/4,7 * * *", 5),
              ElementsAre("2027-01-01T01:05", "2027-01-01T01:35", "2027-01-01T05:05",
                          "2027-01-01T05:35", "2027-01-01T07:05"));
  EXPECT_THAT(times(" 30  6\t* * MON-friday ", 2),
              ElementsAre("2027-01-01T06:30", "2027-01-04T06:30"));
  EXPECT_THAT(times("0 0 31 feb-may *", 2), ElementsAre("2027-03-31T00:00", "2027-05-31T00:00"));
  EXPECT_THAT(times("0 0 29 2 *", 2), ElementsAre("2028-02-29T00:00", "2032-02-29T00:00"));
}

TEST(Cron, sunday_is_0_and_7_and_may_end_a_range) {
  for (const char* expression : {"0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly"}) {
    EXPECT_THAT(times(expression, 2), ElementsAre("2027-01-03T00:00", "2027-01-10T00:00"));
  }
  EXPECT_THAT(times("0 0 * * sat-sun", 3),
              ElementsAre("2027-01-02T00:00", "2027-01-03T00:00", "2027-01-09T00:00"));
}

TEST(Cron, has_the_usual_shorthands) {
  EXPECT_THAT(times("@hourly", 1), ElementsAre("2027-01-01T01:00"));
  EXPECT_THAT(times("@Daily", 1), ElementsAre("2027-01-02T00:00"));
  EXPECT_THAT(times("@monthly", 1), ElementsAre("2027-02-01T00:00"));
  EXPECT_THAT(times("@yearly", 1), ElementsAre("2028-01-01T00:00"));
}

TEST(Cron, a_day_and_a_weekday_are_alternatives_unless_one_begins_with_a_star) {
  EXPECT_THAT(times("0 0 5 * mon", 3),
              ElementsAre("2027-01-04T00:00", "2027-01-05T00:00", "2027-01-11T00:00"));
  EXPECT_THAT(times("0 0 */2 * mon", 2), ElementsAre("2027-01-11T00:00", "2027-01-25T00:00"));
}

TEST(Cron, times_that_the_clocks_skip_come_once_as_they_jump) {
  const Cron cron("15,45 2 * * *", "Europe/Berlin");
  EXPECT_THAT(times(cron, "2027-03-27T01:30", 3),
              ElementsAre("2027-03-27T01:45", "2027-03-28T01:00", "2027-03-29T00:15"));
  EXPECT_THAT(times(cron, "2027-03-28T00:59:59.999", 1), ElementsAre("2027-03-28T01:00"));
  // Here the day begins at one o'clock.
  EXPECT_THAT(times(Cron("@daily", "America/Havana"), "2027-03-13T00:00", 3),
              ElementsAre("2027-03-13T05:00", "2027-03-14T05:00", "2027-03-15T04:00"));
}

TEST(Cron, a_time_that_the_clocks_repeat_comes_only_the_first_time) {
  const Cron cron("30 1 * * *", "America/New_York");
  EXPECT_THAT(times(cron, "2027-11-06T12:00", 2),
              ElementsAre("2027-11-07T05:30", "2027-11-08T06:30"));
  EXPECT_THAT(times(cron, "2027-11-07T06:10", 1), ElementsAre("2027-11-08T06:30"));
  // Here they go back by half an hour.
  EXPECT_THAT(times(Cron("45 1 * * *", "Australia/Lord_Howe"), "2027-04-03T00:00", 2),
              ElementsAre("2027-04-03T14:45", "2027-04-04T15:15"));
}

TEST(Cron, an_hourly_job_neither_pauses_nor_doubles_when_the_clocks_change) {
  const Cron cron("30 * * * *", "Europe/Berlin");
  EXPECT_THAT(times(cron, "2027-10-31T00:00", 3),
              ElementsAre("2027-10-31T00:30", "2027-10-31T01:30", "2027-10-31T02:30"));
  EXPECT_THAT(times(cron, "2027-03-28T00:00", 2),
              ElementsAre("2027-03-28T00:30", "2027-03-28T01:30"));
}

TEST(Cron, a_zone_may_be_in_any_letter_case) {
  const TimePoint summer = parse_time("2026-08-09T12:00Z", {});
  EXPECT_EQ(Cron("@daily", "europe/berlin").after(summer), parse_time("2026-08-09T22:00Z", {}));
  EXPECT_EQ(Cron("@daily", "utc").after(summer), parse_time("2026-08-10", {}));
}

TEST(Cron, a_daily_job_runs_on_each_day_of_a_year_once_in_every_zone) {
  using std::chrono::days;
  for (const std::chrono::time_zone& zone : std::chrono::get_tzdb().zones) {
    const Cron cron("30 2 * * *", zone.name());
    TimePoint time = cron.after(parse_time("2028-01-01", {}));
    const auto first = floor<days>(zone.to_local(time));
    for (int day = 1; day <= 366; ++day) {
      time = cron.after(time);
      ASSERT_EQ((floor<days>(zone.to_local(time)) - first).count(), day) << zone.name();
    }
  }
}

TEST(Cron, refuses_what_it_cannot_mean) {
  for (const auto& mistake : std::vector<std::pair<std::string, std::string>>{
           {"", "not a cron expression"},
           {"0 0 * * * *", "not a cron expression"},
           {"@reboot", "not a cron expression"},
           {"60 * * * *", "'60' is not a minute"},
           {"1,,2 * * * *", "'' is not a minute"},
           {"-1 * * * *", "is not a minute"},
           {"99999999999 * * * *", "is not a minute"},
           {"* * 0 * *", "'0' is not a day of the month"},
           {"* * * ju *", "'ju' is not a month"},
           {"* * * * 8", "'8' is not a day of the week"},
           {"*/0 * * * *", "from 1 to 60"},
           {"*/90 * * * *", "use --every"},
           {"* 22-5 * * *", "runs backwards"},
           {"0 0 30 2 *", "never comes"},
       }) {
    EXPECT_THAT([&] { return Cron(mistake.first, "UTC"); },
                throws(ErrorCode::invalid_argument, mistake.second));
  }
  EXPECT_THAT([] { return Cron("@daily", "Europe/Berln"); },
              throws(ErrorCode::invalid_argument, "'Europe/Berlin'"));
}

}  // namespace
}  // namespace streammill::jobs
