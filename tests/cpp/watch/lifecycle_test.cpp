#include <nlohmann/json.hpp>
#include <thread>

#include "watch/fixture.h"

namespace streammill::watch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Lifecycle = WatchTest;
using Gaps = WatchTest;

constexpr TimePoint t0 = ManualClock::start;

auto hole(Hole::Kind kind, TimePoint from, std::optional<TimePoint> to) {
  return testing::FieldsAre(kind, from, to, Not(IsEmpty()));
}

TEST_F(Lifecycle, NothingIsConsumedUntilSomebodyStartsIt) {
  const auto answer = poll();
  step();
  EXPECT_EQ(answer->rows, nullptr);
  EXPECT_EQ(answer->streams.at(0).state, State::cold);
  EXPECT_EQ(topics.followers, 0);
  EXPECT_THAT(hub->streams(), IsEmpty());
}

TEST_F(Lifecycle, StartingReplaysNoHistory) {
  send(R"({"n":1})", 5);
  EXPECT_TRUE(start()->streams.at(0).consuming);
  feed({R"({"n":2})"});
  EXPECT_EQ(rows("select n from orders"), "2");
}

TEST_F(Lifecycle, RunsFor45SecondsAfterACheckInThenStopsConsuming) {
  start();
  leave_for(45s);
  EXPECT_EQ(status().state, State::running);
  leave_for(1ms);
  EXPECT_EQ(status().state, State::paused);
  EXPECT_FALSE(status().consuming);
  EXPECT_EQ(topics.followers, 0);
}

TEST_F(Lifecycle, EachPollIsACheckIn) {
  start();
  watch_for(20min);
  EXPECT_EQ(status().state, State::running);
  EXPECT_THAT(status().gaps, IsEmpty());
}

TEST_F(Lifecycle, AnyViewerResumesAtTheEndWithTheWindowKeptAndAHoleInIt) {
  start();
  feed({R"({"n":1})"});
  leave_for(2min);
  send(R"({"n":2})");
  EXPECT_THAT(status().gaps, ElementsAre(hole(Hole::Kind::pause, t0 + 45s, std::nullopt)));

  const Status resumed = poll(count_all, "bo")->streams.at(0);
  EXPECT_TRUE(resumed.consuming);
  EXPECT_EQ(resumed.started_by, "ana");
  EXPECT_THAT(resumed.gaps, ElementsAre(hole(Hole::Kind::pause, t0 + 45s, t0 + 121s)));
  EXPECT_THAT(resumed.notices(), ElementsAre(HasSubstr("paused")));
  feed({R"({"n":3})"});
  EXPECT_EQ(rows("select n from orders order by 1"), "1; 3");
}

TEST_F(Lifecycle, APauseThatTheConsumerNeverSawStillSeeksToTheEnd) {
  start();
  send(R"({"n":1})");
  clock->advance(1min);
  poll();
  feed({R"({"n":2})"});
  EXPECT_EQ(rows("select n from orders"), "2");
  EXPECT_THAT(status().gaps, ElementsAre(hole(Hole::Kind::pause, t0, t0 + 1min)));
}

TEST_F(Lifecycle, ColdAfterTenMinutesDropsTheWindowAndOnlyAStartBringsItBack) {
  start();
  feed({R"({"n":1})"});
  leave_for(10min - tick - 1ms);
  EXPECT_EQ(status().rows, 1);
  leave_for(1ms);
  EXPECT_EQ(rows(count_all), "cold");
  EXPECT_THAT(hub->streams(), IsEmpty());
  EXPECT_FALSE(hub->confirm({"prod", "orders"}, "ana"));
  start();
  EXPECT_EQ(rows(count_all), "0");
}

TEST_F(Lifecycle, AProfileThatNobodyUsesIsClosed) {
  start();
  leave_for(9min);
  EXPECT_FALSE(topics.broker.expired());
  leave_for(1min);
  EXPECT_TRUE(topics.broker.expired());
  EXPECT_TRUE(start()->streams.at(0).consuming);
}

TEST_F(Lifecycle, TheTimeLimitPausesAWatchedStreamUntilSomebodyConfirms) {
  EXPECT_EQ(start()->streams.at(0).confirm_by, t0 + 60min);
  watch_for(60min - 1s);
  EXPECT_TRUE(status().consuming);
  watch_for(2min);
  EXPECT_EQ(status().state, State::paused);
  EXPECT_TRUE(status().needs_confirmation);
  EXPECT_EQ(status().started_by, "ana");
  EXPECT_EQ(topics.followers, 0);

  EXPECT_TRUE(hub->confirm({"prod", "orders"}, "bo"));
  EXPECT_TRUE(poll()->streams.at(0).consuming);
  EXPECT_EQ(status().confirm_by, clock->now() + 60min);
  EXPECT_EQ(status().gaps.size(), 1);
}

TEST_F(Lifecycle, ConfirmingEarlyLeavesNoHole) {
  open({.confirm_after = 5min});
  start();
  watch_for(4min);
  hub->confirm({"prod", "orders"}, "ana");
  watch_for(4min);
  EXPECT_TRUE(status().consuming);
  EXPECT_THAT(status().gaps, IsEmpty());
}

TEST_F(Lifecycle, AForgottenTabCannotKeepAnUnconfirmedStream) {
  open({.confirm_after = 2min});
  start();
  watch_for(13min);
  EXPECT_EQ(status().state, State::cold);
}

TEST_F(Lifecycle, APinConsumesWithNobodyWatchingAndNoTimeLimit) {
  hub->pin({"prod", "orders"}, settings, "root");
  step();
  clock->advance(3h);
  feed({R"({"n":1})"});
  EXPECT_TRUE(status().consuming);
  EXPECT_EQ(status().rows, 1);
  EXPECT_EQ(status().confirm_by, std::nullopt);
  hub->unpin({"prod", "orders"});
  leave_for(46s);
  EXPECT_EQ(status().state, State::paused);
}

TEST_F(Lifecycle, StopAndForgetDropTheirStreamsAlone) {
  start("a");
  start("b");
  hub->pin({"other", "a"}, settings, "root");
  EXPECT_TRUE(hub->stop({"prod", "a"}));
  EXPECT_FALSE(hub->stop({"prod", "a"}));
  EXPECT_EQ(hub->streams().size(), 2);
  hub->forget("prod");
  step();
  ASSERT_EQ(hub->streams().size(), 1);
  EXPECT_EQ(hub->streams()[0].id.profile, "other");
  EXPECT_EQ(topics.followers, 1);
}

TEST_F(Lifecycle, AClockSetBackKeepsNothingAliveAndNoAnswerFrozen) {
  start();
  EXPECT_EQ(rows(count_all), "0");
  clock->advance(-2h);
  feed({R"({"n":1})"});
  EXPECT_EQ(rows(count_all), "1");
  leave_for(46s);
  EXPECT_EQ(status().state, State::paused);
}

TEST_F(Lifecycle, WithThreadsItConsumesPausesAndResumesByItself) {
  const auto eventually = [](const auto& holds) {
    for (int i = 0; i < 6000 && !holds(); ++i) std::this_thread::sleep_for(10ms);
    return holds();
  };
  open({}, false);
  start();
  send(R"({"n":1})", 30'000);
  EXPECT_TRUE(eventually([&] { return status().rows == 30'000; }));
  clock->advance(1min);
  EXPECT_TRUE(eventually([&] { return topics.followers == 0; }));
  EXPECT_EQ(rows(count_all), "30000");
  EXPECT_TRUE(eventually([&] { return status().consuming; }));
}

TEST_F(Gaps, AnOutageIsAGapAndNeverZeroTraffic) {
  start();
  feed({R"({"n":1})"});
  topics.down = true;
  watch_for(30s - tick);
  const Status during = poll()->streams.at(0);
  EXPECT_EQ(during.state, State::running);
  EXPECT_FALSE(during.consuming);
  EXPECT_EQ(during.rate, std::nullopt);
  EXPECT_EQ(during.lag, std::nullopt);
  // The broker was last known to be there five seconds before the poll that failed.
  EXPECT_THAT(during.gaps, ElementsAre(hole(Hole::Kind::outage, t0 + 25s, std::nullopt)));
  EXPECT_THAT(during.gaps[0].reason, HasSubstr("no broker answers"));

  send(R"({"n":2})");
  watch_for(10s);
  topics.down = false;
  watch_for(10s);
  feed({R"({"n":3})"});
  EXPECT_EQ(rows("select n from orders order by 1"), "1; 3");
  EXPECT_THAT(status().gaps, ElementsAre(hole(Hole::Kind::outage, t0 + 25s, t0 + 50s)));
}

TEST_F(Gaps, AnOutageOnABusyTopicBeginsAtTheLastMessage) {
  start();
  flow(10, 3s);
  topics.down = true;
  leave_for(2s);
  EXPECT_THAT(status().gaps, ElementsAre(hole(Hole::Kind::outage, t0 + 3s, std::nullopt)));
}

TEST_F(Gaps, ABrokerThatHangsIsAGapBeforeItFailsOrAnswers) {
  start();
  Status hanging;
  topics.during_poll = [&] {
    clock->advance(8s);
    hanging = status();
  };
  step();
  EXPECT_FALSE(hanging.consuming);
  EXPECT_THAT(hanging.gaps, ElementsAre(hole(Hole::Kind::outage, t0, std::nullopt)));
  EXPECT_THAT(status().gaps, ElementsAre(hole(Hole::Kind::outage, t0, t0 + 8s)));
}

TEST_F(Gaps, MessagesThatRetentionTookAreAGap) {
  start();
  send(R"({"n":1})", 10);
  topics.logs["orders"][0].first = 7;
  leave_for(2s);
  EXPECT_EQ(rows(count_all), "3");
  EXPECT_THAT(status().gaps, ElementsAre(hole(Hole::Kind::lost, t0, t0 + 1s)));
}

TEST_F(Gaps, AGapLeavesWithTheRowsAroundIt) {
  settings.row_budget = 2400;
  start();
  leave_for(1min);
  flow(10, 200s);
  EXPECT_EQ(status().gaps.size(), 1);
  flow(10, 60s);
  EXPECT_THAT(status().gaps, IsEmpty());
}

TEST_F(Gaps, AFlappingBrokerLeavesABoundedListThatStillReachesBack) {
  start();
  for (int i = 0; i < 150; ++i) {
    flow(1, 2s);
    topics.down = true;
    leave_for(1s);
    topics.down = false;
  }
  EXPECT_EQ(status().gaps.size(), 100);
  EXPECT_LE(status().gaps.front().from, t0 + 2s);
}

TEST_F(Gaps, APinWaitsOutABrokerThatIsDown) {
  topics.down = true;
  hub->pin({"prod", "orders"}, settings, "root");
  leave_for(3s);
  EXPECT_THAT(poll()->streams.at(0).gaps,
              ElementsAre(hole(Hole::Kind::outage, t0 + 1s, std::nullopt)));
  topics.down = false;
  step();
  EXPECT_TRUE(status().consuming);
}

TEST_F(Gaps, ThoseOfAConfidentialClusterGiveNoAddress) {
  topics.down = true;
  hub->pin({"shared", "a"}, settings, "root");
  step();
  const auto discreet = AllOf(HasSubstr("does not answer"), Not(HasSubstr("inner.example")));
  EXPECT_THAT(hub->status({"shared", "a"}).to_json().dump(), discreet);
  EXPECT_THAT([&] { hub->start({"shared", "b"}, settings, "ana", call); },
              testing::ThrowsMessage<Error>(discreet));
  EXPECT_THAT([&] { hub->analyse({"shared", "b"}, settings, call); },
              testing::ThrowsMessage<Error>(discreet));
}

TEST_F(Gaps, NoErrorOrGapSuggestsAnotherTopic) {
  start();
  const auto refusal = [&] {
    try {
      hub->start({"other", "orders"}, settings, "bo", call);
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  topics.logs.erase("orders");
  const std::string alone = refusal();
  topics.logs["orders_secret"].resize(1);
  step();
  EXPECT_THAT(alone, HasSubstr("no topic 'orders'"));
  EXPECT_EQ(refusal(), alone);
  EXPECT_THAT(status().to_json().dump(), AllOf(HasSubstr("no topic"), Not(HasSubstr("secret"))));
  EXPECT_THAT([&] { hub->analyse({"prod", "orders"}, settings, call); },
              testing::ThrowsMessage<Error>(alone));
}

}  // namespace
}  // namespace streammill::watch
