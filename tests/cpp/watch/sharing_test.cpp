#include <arrow/table.h>
#include <sys/resource.h>

#include <csignal>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "sql/busy.h"
#include "watch/executions.h"
#include "watch/fixture.h"

namespace streammill::watch {
namespace {

using testing::HasSubstr;
using testing::Not;
using Queries = WatchTest;

TEST_F(Queries, FiftyViewersShareOneExecutionAndOneRenderingATick) {
  start();
  const std::int64_t before = hub->counters().executions;
  int renderings = 0;
  const auto render = [&](const Answer&) { return std::to_string(++renderings); };
  for (int viewer = 0; viewer < 50; ++viewer) {
    EXPECT_EQ(poll(count_all, fmt("viewer {}", viewer))->rendered(render), "1");
    clock->advance(15ms);
  }
  EXPECT_EQ(hub->counters().executions, before + 1);
}

TEST_F(Queries, ALoneViewerWhosePollIsALittleEarlyGetsAFreshAnswer) {
  start();
  EXPECT_EQ(rows(count_all), "0");
  send(R"({"n":1})");
  leave_for(950ms);
  EXPECT_EQ(rows(count_all), "1");
}

TEST_F(Queries, AChangeOfStateIsNotHiddenByASharedAnswer) {
  EXPECT_EQ(rows(count_all), "cold");
  start();
  EXPECT_EQ(rows(count_all), "0");
  topics.down = true;
  step();
  EXPECT_FALSE(poll()->streams.at(0).consuming);
  hub->stop({"prod", "orders"});
  EXPECT_EQ(rows(count_all), "cold");
}

TEST_F(Queries, ASharedAnswerIsNotForSomebodyWhoMayNotNameItsTopic) {
  start();
  poll();
  Request revoked = request(count_all, "bo");
  revoked.topics.erase("orders");
  EXPECT_THAT([&] { hub->poll(revoked, call); }, throws(ErrorCode::invalid_query));
  revoked.sql = "select * from order_";
  EXPECT_THAT([&] { hub->poll(revoked, call); },
              testing::ThrowsMessage<Error>(Not(HasSubstr("orders"))));
  EXPECT_THAT(status().viewers, testing::ElementsAre("ana"));
}

TEST_F(Queries, ProfilesShareNoWindowAndNoAnswer) {
  start();
  feed({R"({"n":1})"});
  EXPECT_EQ(rows(count_all), "1");
  Request other = request(count_all);
  other.profile = "other";
  EXPECT_EQ(hub->poll(other, call)->rows, nullptr);
}

TEST_F(Queries, NoAnswerOutlivesItsTick) {
  start();
  const std::weak_ptr<const Answer> answer = poll();
  EXPECT_FALSE(answer.expired());
  leave_for(tick);
  EXPECT_TRUE(answer.expired());
}

TEST_F(Queries, JoinTopicsOfOneProfile) {
  start("orders, a");
  send(R"({"id":1,"name":"al"})", 1, "a");
  feed({R"({"user_id":1,"amount":5})", R"({"user_id":2,"amount":7})"});
  const std::string sql = "select name, amount from Orders join a on id = user_id";
  EXPECT_EQ(rows(sql), "al,5");
  EXPECT_THAT(hub->topics_of(request(sql), call), testing::ElementsAre("a", "orders"));
}

TEST_F(Queries, AnErrorHasItsPositionAndIngestionCarriesOn) {
  start();
  feed({R"({"n":1})"});
  EXPECT_THAT([&] { poll("select n,\n  nope from orders"); },
              testing::Throws<sql::PlacedError>(
                  testing::Property(&sql::PlacedError::place, testing::FieldsAre(13, 2, 3))));
  feed({R"({"n":1})"});
  EXPECT_EQ(rows(count_all), "2");
}

TEST_F(Queries, NowMovesOnBetweenExecutions) {
  const std::string sql = "select epoch_us(now()), count(*) from orders";
  start();
  const std::string earlier = rows(sql);
  clock->advance(tick);
  EXPECT_NE(rows(sql), earlier);
}

TEST_F(Queries, ACutResultSaysSo) {
  start();
  flow(3, 1s);
  Request few = request("select n from orders");
  EXPECT_FALSE(hub->poll(few, call)->truncated);
  few.max_rows = 2;
  EXPECT_TRUE(hub->poll(few, call)->truncated);
  EXPECT_EQ(hub->poll(few, call)->rows->num_rows(), 2);
}

TEST_F(Queries, EveryResultCarriesTheFacts) {
  start();
  feed({R"({"n":1})", R"({"n":"x"})", "?"});
  auto facts = facts_of(poll()->streams);
  EXPECT_EQ(facts["notices"].size(), 2);
  EXPECT_EQ(facts["streams"][0]["window"]["rows"], 3);
  facts.erase("notices");
  facts.erase("streams");
  EXPECT_EQ(facts, nlohmann::ordered_json::parse(R"({
    "state": "running", "consuming": true,
    "window": {"from": "2027-01-15T08:00:00.000Z", "to": "2027-01-15T08:00:01.000Z", "seconds": 1},
    "sampled": false, "sample_rate": 1, "gaps": [], "lag": 0, "parse_failures": 1, "misfits": 1})"));
}

TEST_F(Queries, AViewerWhoWaitsForALongQueryKeepsItsStreamRunning) {
  start();
  const std::string slow = "select count(*) from orders, range(100000000000) where range % 7 = 9";
  feed({R"({"n":1})"});
  hub->topics_of(request(slow), call);
  const std::int64_t before = hub->counters().executions;
  Call waiting({.heartbeat = [&] {
    if (hub->counters().executions == before) return;
    clock->advance(2 * pause_after);
    throw Error(ErrorCode::timeout, "too slow.");
  }});
  EXPECT_THAT([&] { hub->poll(request(slow), waiting); }, throws(ErrorCode::timeout));

  leave_for(pause_after);
  EXPECT_EQ(status().state, State::running);
  leave_for(tick);
  EXPECT_EQ(status().state, State::paused);
}

TEST_F(Queries, AStreamRunsWhileItsViewerWaitsForOtherPanels) {
  start();
  {
    const auto attending = hub->attend({{"prod", "orders"}, {"prod", "cold"}}, "ann");
    leave_for(2 * pause_after);
  }
  leave_for(pause_after);
  EXPECT_EQ(status().state, State::running);
  leave_for(tick);
  EXPECT_EQ(status().state, State::paused);
}

TEST_F(Queries, StreamsAreListedAndRowsDroppedWhileSharedMemoryIsRefused) {
  start();
  send(R"({"n":1})", 5);
  step();
  hub->pin({"prod", "orders"}, settings, "admin");
  clock->advance(2 * longest_window);

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit none{0, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &none);
  const auto listing = std::async([&] { return hub->streams(); }).share();
  listing.wait();
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_EQ(listing.get().at(0).rows, 0);
  EXPECT_EQ(listing.get().at(0).bytes, 0);
}

class Sharing : public testing::Test {
 protected:
  /// Starts an execution that ends as `end` does, once a second caller waits for it, and gives what
  /// that caller gets.
  std::shared_ptr<const Answer> after(const Executions::Execute& end) {
    std::promise<void> running;
    std::atomic<bool> waits = false;
    [[maybe_unused]] const auto leader = std::async(std::launch::async, [&] {
      Call call;
      const auto execute = [&] {
        running.set_value();
        waits.wait(false);
        return end();
      };
      return executions.share({}, execute, call);
    });
    running.get_future().wait();
    clock->advance(10s);
    Call call({.heartbeat = [&] {
      waits = true;
      waits.notify_all();
    }});
    return executions.share({}, [&] { return second; }, call);
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Executions executions{clock};
  std::shared_ptr<const Answer> first = std::make_shared<Answer>();
  std::shared_ptr<const Answer> second = std::make_shared<Answer>();
};

TEST_F(Sharing, ASlowQueryIsJoinedRatherThanRunAgain) {
  EXPECT_EQ(after([&] { return first; }), first);
}

TEST_F(Sharing, AnErrorIsSharedToo) {
  const auto fail = []() -> std::shared_ptr<const Answer> {
    throw Error(ErrorCode::limit_exceeded, "too much memory.");
  };
  EXPECT_THAT([&] { after(fail); }, throws(ErrorCode::limit_exceeded));
}

TEST_F(Sharing, AQueryThatHitALimitRestsUnlessItOnlyLackedATurn) {
  int runs = 0;
  const auto poll = [&](const auto& error) {
    const auto fail = [&]() -> std::shared_ptr<const Answer> {
      ++runs;
      clock->advance(30s);
      throw error;
    };
    Call call;
    EXPECT_THAT([&] { executions.share({}, fail, call); }, throws(error.code()));
    executions.tidy();
    return runs;
  };
  const Error too_slow(ErrorCode::timeout, "too slow.");
  EXPECT_EQ(poll(too_slow), 1);
  clock->advance(59s);
  EXPECT_EQ(poll(too_slow), 1);
  clock->advance(1s);
  EXPECT_EQ(poll(sql::Busy("no turn.")), 2);
  EXPECT_EQ(poll(too_slow), 3);
}

TEST_F(Sharing, OneViewerGivingUpDoesNotFailTheOthers) {
  EXPECT_EQ(after([]() -> std::shared_ptr<const Answer> { throw Error(ErrorCode::cancelled, ""); }),
            second);
}

}  // namespace
}  // namespace streammill::watch
