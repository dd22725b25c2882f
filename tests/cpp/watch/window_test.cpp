#include "watch/window.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/arrow_status.h"
#include "watch/fixture.h"

namespace streammill::watch {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

class Windows : public WatchTest {
 protected:
  /// The ceiling is 100 messages a second.
  Windows() { settings.row_budget = 24'000; }

  Duration span() { return *status().to - *status().from; }
};
using Sampling = Windows;

TEST_F(Windows, TheDefaultCeilingIs5000MessagesASecond) {
  EXPECT_EQ(TopicSettings().ceiling(), 5000);
}

TEST_F(Windows, ASlowTopicGetsAnHourAndNothingOlder) {
  start();
  flow(1, 70min);
  EXPECT_THAT(span(), AllOf(Ge(58min), Le(1h)));
  EXPECT_GE(number("select min(epoch_ms(_received_at)) from orders"),
            (clock->now() - 1h).time_since_epoch().count());
}

TEST_F(Windows, RowsAgeOutOfATopicThatHasGoneQuiet) {
  start();
  feed({R"({"n":1})"});
  flow(0, 1h);
  EXPECT_EQ(rows("select count(n) from orders"), "0");
  EXPECT_EQ(span(), 1h);
}

TEST_F(Windows, TheLengthIsTheBudgetOverTheRate) {
  start();
  flow(40, 15min);
  EXPECT_THAT(span(), AllOf(Ge(570s), Le(600s)));
  EXPECT_EQ(status().rate, 40);
  EXPECT_EQ(number(count_all), status().rows);
}

TEST_F(Windows, ATopicAtTheCeilingGetsFourMinutesWhole) {
  start();
  flow(100, 5min);
  EXPECT_THAT(span(), AllOf(Ge(230s), Le(240s)));
  EXPECT_FALSE(status().sampled);
}

TEST_F(Windows, WideRowsMeetTheByteBudgetFirst) {
  settings.byte_budget = 2 * mebibyte;
  start();
  flow(10, 100s, fmt(R"({{"text":"{}"}})", std::string(10'000, 'x')));
  EXPECT_THAT(status().bytes, AllOf(Ge(settings.byte_budget * 9 / 10), Le(settings.byte_budget)));
  EXPECT_LT(span(), 25s);
}

TEST_F(Windows, AChangedBudgetAppliesAtTheNextPoll) {
  start();
  flow(50, 100s);
  settings.row_budget = 2000;
  EXPECT_THAT(number(count_all), AllOf(Ge(1400), Le(2000)));
  settings.row_budget = 0;
  EXPECT_THAT([&] { poll(); }, throws(ErrorCode::invalid_argument, "row budget"));
}

TEST_F(Windows, ReceivedAtIsWhenItWasTakenOffTheTopicNotWhenItWasSent) {
  start();
  send(R"({"region":"eu","amount":2})", 3);
  clock->advance(7s);
  step();
  EXPECT_EQ(rows("select epoch_ms(_received_at) - epoch_ms(_sm_timestamp) from orders limit 1"),
            "7000");
  EXPECT_EQ(rows("select _received_at, region, sum(amount) from orders group by 1, 2 order by 1"),
            "2027-01-15 08:00:07.000000Z,eu,6");
}

TEST_F(Windows, LagIsWhatTheBrokerStillHolds) {
  start();
  topics.most_a_poll = 100;
  send(R"({"n":1})", 5000);
  step();
  EXPECT_EQ(status().lag, 4900);
  EXPECT_THAT(status().notices(), Contains(HasSubstr("4,900 messages behind")));
}

TEST_F(Windows, TwentyTurnoversLeaveFewSegmentsAndGiveBackTheRest) {
  const WindowBudget budget{.rows = 48'000, .bytes = gibibyte};
  const auto column = unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(1), 100));
  const auto batch =
      arrow::RecordBatch::Make(arrow::schema({arrow::field("n", arrow::int64())}), 100, {column});
  Window window;
  std::vector<std::weak_ptr<const sql::Segment>> ever;
  for (int i = 0; i < 20 * 480; ++i) {
    clock->advance(500ms);
    const TimePoint now = clock->now();
    window.append({batch}, {.first = now, .last = now, .messages = 100, .rows = 100}, budget);
    window.evict(budget, now);
    if (i % 2 == 0) continue;
    const auto segments = window.segments(budget);
    ASSERT_LE(segments.size(), 65);
    if (ever.empty() || ever.back().lock() != segments.back()) ever.push_back(segments.back());
  }
  EXPECT_LE(std::ranges::count_if(ever, [](const auto& each) { return !each.expired(); }), 65);
  Status found;
  window.describe(found);
  EXPECT_THAT(found.rows, AllOf(Ge(47'000), Le(48'000)));
  EXPECT_LE(found.bytes, 48'000 * 8 * 2);
}

TEST_F(Sampling, AboveTheCeilingItKeepsFourMinutesAndSaysSo) {
  start();
  flow(400, 5min);
  const Status found = poll()->streams.at(0);
  EXPECT_TRUE(found.sampled);
  EXPECT_NEAR(found.sample_rate, 0.25, 0.01);
  EXPECT_EQ(found.rate, 400);
  EXPECT_THAT(span(), AllOf(Ge(225s), Le(245s)));
  EXPECT_THAT(found.notices(), Contains(HasSubstr("estimates")));
  EXPECT_EQ(rows("select distinct _sample_weight from orders"), "4");
}

TEST_F(Sampling, WeightsGiveUnbiasedCountsForEveryPartitionAndRhythm) {
  start();
  const std::vector<int> rates{800, 120, 40, 40};
  for (int second = 0; second < 100; ++second) {
    for (std::size_t partition = 0; partition < rates.size(); ++partition) {
      send(R"({"n":1})", rates[partition], "orders", partition);
    }
    flow(0, 1s);
  }
  // Four standard deviations of an estimate from one message in ten.
  const auto expect_about = [&](const std::string& where, double truth) {
    EXPECT_NEAR(number("select sum(_sample_weight) from orders where " + where), truth,
                4 * std::sqrt(9 * truth))
        << where;
  };
  for (std::size_t partition = 0; partition < rates.size(); ++partition) {
    expect_about(fmt("_sm_partition = {}", partition), 100.0 * rates[partition]);
  }
  expect_about("_sm_offset % 10 = 0", 10'000);
  EXPECT_LT(number(count_all), 15'000);
}

TEST_F(Sampling, IsDisclosedUntilTheLastSampledRowHasLeft) {
  start();
  flow(1000, 20s);
  const auto weighted = [&] {
    return number("select count(*) from orders where _sample_weight > 1");
  };
  flow(90, 1min);
  EXPECT_EQ(status().rate, 90);
  int disclosed = 0;
  for (int turn = 0; turn < 25; ++turn, flow(90, 10s)) {
    const bool has_sampled_rows = weighted() > 0;
    ASSERT_EQ(status().sampled, has_sampled_rows) << turn;
    ASSERT_EQ(status().sample_rate < 1, has_sampled_rows) << turn;
    disclosed += has_sampled_rows ? 1 : 0;
  }
  EXPECT_THAT(disclosed, AllOf(Ge(15), Le(24)));
}

TEST_F(Sampling, ABurstOfTenSecondsWorthIsKeptWhole) {
  start();
  flow(1000, 1s);
  EXPECT_EQ(rows(count_all), "1000");
  EXPECT_FALSE(status().sampled);
}

TEST_F(Sampling, AJoinWithOneSampledTopicIsAnEstimate) {
  start("orders, a");
  flow(1000, 5s);
  const auto facts = facts_of(poll("select count(*) from a, orders")->streams);
  EXPECT_EQ(facts["sampled"], true);
  EXPECT_EQ(facts["sample_rate"], status().sample_rate);
  EXPECT_EQ(facts["streams"][0]["sampled"], false);
}

}  // namespace
}  // namespace streammill::watch
