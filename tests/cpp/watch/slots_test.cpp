#include "watch/fixture.h"

namespace streammill::watch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Slot : public WatchTest {
 protected:
  NoSlot refusal(const std::string& topics_named, const std::string& person) {
    try {
      start(topics_named, person);
    } catch (const NoSlot& refused) {
      return refused;
    }
    throw std::logic_error("it was started.");
  }

  std::string held() {
    std::string names;
    for (const Status& stream : hub->streams()) names += stream.id.topic;
    return names;
  }
};

TEST_F(Slot, IsATopicAndNotAViewer) {
  open({.topics = 1, .per_person = 1});
  for (const char* person : {"ana", "bo", "cy", "di", "ed"}) start("orders", person);
  EXPECT_EQ(topics.followers, 1);
  ASSERT_EQ(hub->streams().size(), 1);
  EXPECT_EQ(status().started_by, "ana");
  EXPECT_THAT(status().viewers, ElementsAre("ana", "bo", "cy", "di", "ed"));
  watch_for(46s);
  EXPECT_THAT(status().viewers, ElementsAre("ana"));
}

TEST_F(Slot, WatchingWhatAnotherStartedUsesNoneOfOnesOwn) {
  start("orders", "ana");
  poll(count_all, "bo");
  start("a", "bo");
  start("b", "bo");
  EXPECT_EQ(held(), "aborders");
}

TEST_F(Slot, TheInstallHasFiveAndARefusalSaysWhatRunsAndWhoStartedIt) {
  for (const std::string topic : {"a", "b", "c", "d", "e"}) start(topic, "owner of " + topic);
  const NoSlot refused = refusal("f", "ana");
  EXPECT_EQ(refused.limit(), NoSlot::Limit::install);
  EXPECT_EQ(refused.holders().size(), 5);
  EXPECT_THAT(refused.message([](const StreamId&) { return true; }),
              AllOf(HasSubstr("all 5 stream slots in use"),
                    HasSubstr("'c' on 'prod', started by owner of c")));
  EXPECT_THROW(hub->check_slots({{"other", "a"}}, "ana"), NoSlot);
  EXPECT_NO_THROW(hub->check_slots({{"prod", "a"}}, "ana"));
}

TEST_F(Slot, ARefusalNamesOnlyTheTopicsThatItsReaderMaySee) {
  open({.topics = 2});
  start("orders", "bo");
  start("a", "cy");
  const NoSlot refused = refusal("b", "ana");
  EXPECT_THAT(refused.what(),
              AllOf(HasSubstr("bo"), Not(HasSubstr("orders")), Not(HasSubstr("prod"))));
  EXPECT_THAT(
      refused.message([](const StreamId& id) { return id.topic == "a"; }),
      AllOf(HasSubstr("'a'"), HasSubstr("a topic, started by bo"), Not(HasSubstr("orders"))));
}

TEST_F(Slot, OnePersonMayStartTwo) {
  start("a");
  start("b");
  start("c", "bo");
  const NoSlot refused = refusal("d", "ana");
  EXPECT_EQ(refused.limit(), NoSlot::Limit::person);
  EXPECT_EQ(refused.holders().size(), 2);
  hub->stop({"prod", "a"});
  start("d");
  EXPECT_EQ(held(), "bcd");
}

TEST_F(Slot, AJoinTakesAllItsSlotsOrNone) {
  open({.topics = 2});
  start("a", "bo");
  EXPECT_EQ(refusal("b, c", "ana").limit(), NoSlot::Limit::install);
  EXPECT_EQ(held(), "a");
  start("a, b");
  EXPECT_EQ(held(), "ab");
}

TEST_F(Slot, APausedStreamKeepsItsSlotUntilSomebodyNeedsItAndTheLongestUnwatchedGoesFirst) {
  open({.topics = 2});
  start("b", "bo");
  leave_for(5s);
  start("a", "cy");
  leave_for(1min);
  EXPECT_EQ(held(), "ab");
  start("c");
  EXPECT_EQ(held(), "ac");
}

TEST_F(Slot, OnesOwnPausedStreamYieldsToOnesNextButNeverToAStartThatFails) {
  start("c", "bo");
  start("a");
  start("b");
  leave_for(1min);
  EXPECT_EQ(refusal("d, e, f", "ana").limit(), NoSlot::Limit::person);
  EXPECT_EQ(held(), "abc");
  start("a, d");
  EXPECT_EQ(held(), "acd");
}

TEST_F(Slot, APinTakesOneOfTheInstallsButNoneOfThePersons) {
  open({.topics = 2, .per_person = 1});
  hub->pin({"prod", "a"}, settings, "ana");
  leave_for(1min);
  start("b");
  EXPECT_THROW(hub->pin({"prod", "c"}, settings, "ana"), NoSlot);
  EXPECT_THAT(refusal("c", "bo").what(), HasSubstr("pinned by ana"));
}

TEST_F(Slot, ALoweredLimitStopsNothingThatRuns) {
  start("a");
  start("b");
  hub->set_limits({.topics = 1});
  start("a", "bo");
  EXPECT_EQ(held(), "ab");
  EXPECT_EQ(refusal("c", "bo").allowed(), 1);
  EXPECT_THAT([&] { hub->set_limits({.topics = -1}); }, throws(ErrorCode::invalid_argument));
}

TEST_F(Slot, AStartThatFailsHoldsNone) {
  topics.logs.erase("b");
  EXPECT_THAT([&] { start("a, b"); }, throws(ErrorCode::topic_not_found));
  EXPECT_THAT([&] { start("a where"); }, throws(ErrorCode::invalid_query));
  topics.down = true;
  EXPECT_THAT([&] { start("a"); }, throws(ErrorCode::unreachable));
  settings.format = Format::avro;
  EXPECT_THAT([&] { start("a"); }, throws(ErrorCode::invalid_argument, "schema"));
  EXPECT_THAT(held(), IsEmpty());
}

TEST_F(Slot, AStartWhoseQueryIsWrongHoldsNone) {
  send(R"({"n":1})", 1, "a");
  EXPECT_THAT([&] { start("a where missing > 1"); }, throws(ErrorCode::invalid_query, "missing"));
  EXPECT_THAT(held(), IsEmpty());
}

}  // namespace
}  // namespace streammill::watch
