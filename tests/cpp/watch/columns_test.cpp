#include <arrow/table.h>

#include <nlohmann/json.hpp>

#include "watch/fixture.h"

namespace streammill::watch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

class Types : public WatchTest {
 protected:
  static std::string payload_of(const arrow::Schema& schema) {
    std::vector<std::string> columns;
    for (const auto& column : describe_columns(schema)) {
      const std::string name = column["name"];
      if (!name.starts_with('_')) columns.push_back(name + " " + column["type"].get<std::string>());
    }
    return join(columns, ", ");
  }
  std::string payload() { return payload_of(*hub->columns({"prod", "orders"}, settings)); }
};

class Analyse : public Types {
 protected:
  Analysis analyse() { return hub->analyse({"prod", "orders"}, settings, call); }

  /// Sends `count` messages at the end of each `interval`, to each partition in turn.
  void history(int count, Duration interval, int times, const std::string& value = R"({"n":1})") {
    for (int i = 0; i < times; ++i) {
      clock->advance(interval);
      send(value, count, "orders", i % 4);
    }
  }
};

TEST_F(Types, AnEmptyWindowHasTheColumnsOfTheNewestMessages) {
  send(R"({"amount":1,"region":"eu"})");
  start();
  EXPECT_EQ(rows("select count(region), sum(amount), count(_sm_error) from orders"), "0,null,0");
}

TEST_F(Types, AQueryOnATopicThatNeverHadAMessageWaitsForOne) {
  start();
  const auto waiting = poll("select sum(amount) from orders");
  EXPECT_EQ(waiting->rows->num_columns(), 0);
  EXPECT_TRUE(waiting->streams.at(0).awaits_columns);
  feed({"{broken"});
  EXPECT_EQ(poll("select sum(amount) from orders")->streams.at(0).parse_failures, 1);
  feed({R"({"amount":4})"});
  EXPECT_EQ(rows("select sum(amount) from orders"), "4");
  EXPECT_THAT([&] { poll("select nope from orders"); }, throws(ErrorCode::invalid_query, "nope"));
}

TEST_F(Types, OneMisfitIsNullAndCountedWhereverItComes) {
  start();
  feed({R"({"amount":"n/a"})", R"({"amount":2})"});
  EXPECT_EQ(rows("select sum(amount), count(*) from orders"), "2,2");
  EXPECT_THAT(status().misfits, ElementsAre(Pair("amount", 1)));
  feed({R"({"amount":"n/a"})"});
  feed({R"({"amount":[1]})", R"({"amount":3})"});
  EXPECT_EQ(rows("select sum(amount), count(*) from orders"), "5,5");
  EXPECT_THAT(status().notices(), ElementsAre(HasSubstr("'amount' (3)")));
}

TEST_F(Types, NewFieldsJoinByNameAtAnyDepthAndIntegersWiden) {
  start();
  feed({R"({"n":1,"user":{"age":3},"items":[{"price":1}]})"});
  feed({R"({"tag":"x","items":[{"sku":"s","price":0.5}],"user":{"name":"al","age":4.5},"n":1.5})"});
  EXPECT_EQ(payload(),
            "n DOUBLE, user STRUCT(age DOUBLE, name VARCHAR), "
            "items STRUCT(price DOUBLE, sku VARCHAR)[], tag VARCHAR");
  EXPECT_EQ(rows("select n, tag, user.age, user.name, items[1].price, items[1].sku from orders "
                 "order by n"),
            "1,null,3,null,1,null; 1.5,x,4.5,al,0.5,s");
  EXPECT_THAT(status().misfits, IsEmpty());
}

TEST_F(Types, AMisfitDoesNotStopItsNeighboursFromWideningOrJoining) {
  start();
  feed({R"({"n":1,"o":{"a":1}})"});
  feed({R"({"n":"n/a","o":7})", R"({"n":0.5,"o":{"b":true}})"});
  EXPECT_EQ(rows("select sum(n), count(o.b) from orders"), "1.5,1");
  EXPECT_THAT(status().misfits, ElementsAre(Pair("n", 1), Pair("o", 1)));
}

TEST_F(Types, AFieldOfOnlyNullsTakesTheTypeOfItsFirstValue) {
  start();
  feed({R"({"id":1,"a":null,"b":[],"c":{},"d":{"e":null}})"});
  EXPECT_EQ(rows("select a, len(b), c, d.e from orders"), "null,0,null,null");
  feed({R"({"id":2,"a":{"x":1},"b":[{"y":2}],"c":{"z":3},"d":{"e":[4]}})"});
  EXPECT_EQ(rows("select a.x, len(b), c.z, d.e[1] from orders order by id"),
            "null,0,null,null; 1,1,3,4");
  EXPECT_THAT(status().misfits, IsEmpty());
}

TEST_F(Types, AnIntegerThatNoDoubleIsStaysExact) {
  start();
  feed({R"({"id":9007199254740993,"hash":1})"});
  feed({R"({"id":0.5,"hash":18446744073709551615})"});
  EXPECT_EQ(rows("select max(id), max(hash), min(hash) from orders"),
            "9007199254740993,18446744073709551615,1");
  EXPECT_THAT(status().misfits, ElementsAre(Pair("id", 1)));
}

TEST_F(Types, ANameThatCollidesGetsASuffixAndKeepsIt) {
  start();
  feed({R"({"id":1,"_received_at":"mine","_sample_weight":9,"_sm_key":"k","":5})"});
  feed({R"({"ID":2})"});
  EXPECT_EQ(rows("select id, ID_1, _received_at_1, _sample_weight_1, _sample_weight, _sm_key_1, _1 "
                 "from orders order by _sm_offset"),
            "1,null,mine,9,1,k,5; null,2,null,null,1,null,null");
}

TEST_F(Types, AMessageThatWillNotParseKeepsItsRowAndIsCountedWhileItIsThere) {
  start();
  feed({R"({"n":1})"});
  feed({"{broken", R"({"n":2})"});
  EXPECT_EQ(rows("select _sm_value from orders where _sm_error is not null"), "{broken");
  EXPECT_EQ(status().parse_failures, 1);
  EXPECT_THAT(status().notices(), Contains(HasSubstr("1 message that could not be decoded")));
  flow(0, 61min);
  EXPECT_EQ(status().parse_failures, 0);
}

TEST_F(Types, KeysThatAreDataCannotAddColumnsForEverOrStopTheStream) {
  const auto with_keys = [](int from, int count) {
    nlohmann::json message;
    for (int i = from; i < from + count; ++i) message[fmt("k{}", i)] = 1;
    return message.dump();
  };
  start();
  feed({R"({"n":1})", with_keys(0, 10'001), with_keys(0, 3000), R"({"n":2})"});
  EXPECT_EQ(rows("select sum(n), count(*), count(_sm_error) from orders"), "3,4,1");
  EXPECT_LT(hub->columns({"prod", "orders"}, settings)->num_fields(), 2020);
  EXPECT_EQ(status().parse_failures, 1);
  EXPECT_EQ(facts_of({status()})["misfits"], 1001);
  EXPECT_THAT(status().gaps, IsEmpty());
}

TEST_F(Types, TextIsLeftWhole) {
  settings.format = Format::text;
  start();
  feed({"a line"});
  EXPECT_EQ(rows("select _sm_value from orders"), "a line");
  EXPECT_THAT(status().notices(), IsEmpty());
}

TEST_F(Analyse, ReadsTheLastFewHundredMessagesAndTakesNoSlot) {
  open({.topics = 0});
  history(1, 1s, 2000, R"({"old":1})");
  history(1, 1s, 496, R"({"amount":1.5,"region":"eu"})");
  history(1, 1s, 1, R"({"amount":"n/a"})");
  history(1, 1s, 3, "{broken");
  const Analysis found = analyse();
  EXPECT_EQ(found.messages, 500);
  EXPECT_EQ(payload_of(*found.columns), "amount DOUBLE, region VARCHAR");
  EXPECT_EQ(found.columns->field(0)->name(), "_received_at");
  EXPECT_EQ(found.parse_failures, 3);
  EXPECT_EQ(found.misfits, 1);
  EXPECT_EQ(found.rate, 1);
  EXPECT_EQ(found.history, 1h);
  EXPECT_FALSE(found.sampled);
  EXPECT_THAT(hub->streams(), IsEmpty());
}

TEST_F(Analyse, SaysHowMuchHistoryTheRateBuys) {
  history(1, 1ms, 3000);
  EXPECT_EQ(analyse().rate, 1000);
  EXPECT_EQ(analyse().history, 20min);
  settings.byte_budget = mebibyte;
  EXPECT_LT(analyse().history, 30s);
}

TEST_F(Analyse, SaysWhetherItWillBeSampled) {
  settings.row_budget = 24'000;
  history(1, 2ms, 3000);
  const auto found = analyse().to_json();
  EXPECT_EQ(found["sampled"], true);
  EXPECT_EQ(found["sample_rate"], 0.2);
  EXPECT_EQ(found["history_seconds"], 240);
}

TEST_F(Analyse, OneBurstIsNotTakenForTheRate) {
  history(1000, 1s, 30);
  EXPECT_NEAR(*analyse().rate, 1000, 101);
}

TEST_F(Analyse, ATopicThatHasStoppedIsSlow) {
  history(10, 1ms, 100);
  clock->advance(1h);
  EXPECT_LT(*analyse().rate, 1);
}

TEST_F(Analyse, OldTimestampsDoNotHideMessagesThatAreArriving) {
  history(10, 1ms, 100);
  clock->advance(1h);
  topics.during_poll = [&] { topics.during_poll = [&] { send(R"({"n":1})", 20'000); }; };
  EXPECT_GT(*analyse().rate, 100);
}

TEST_F(Analyse, AnEmptyTopicHasNoRate) {
  const auto found = analyse().to_json();
  EXPECT_EQ(found["messages"], 0);
  EXPECT_TRUE(found["rate"].is_null());
}

TEST_F(Analyse, FixesTheTypesOfLaterWindows) {
  send(R"({"amount":1,"ID":{"a":[1]},"id":"x"})");
  settings.columns = analyse().saved_columns;
  EXPECT_EQ(payload(), "amount BIGINT, ID STRUCT(a BIGINT[]), id_1 VARCHAR");
  send(R"({"amount":"n/a"})", 600);
  start();
  feed({R"({"amount":"n/a"})"});
  feed({R"({"amount":2,"id":"y"})"});
  EXPECT_EQ(rows("select sum(amount), max(id_1) from orders"), "2,y");
  settings.columns = "AAAA";
  EXPECT_THAT([&] { start("a"); }, throws(ErrorCode::invalid_argument, "Analyse it again"));
}

}  // namespace
}  // namespace streammill::watch
