// What a real server cannot be made to show: time passing, peers on other machines, and requests
// that stay under way. No socket is opened.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <future>
#include <latch>
#include <semaphore>
#include <thread>

#include "base/text.h"
#include "server/core_routes.h"
#include "server/dispatcher.h"
#include "server/throttle.h"
#include "sql/busy.h"
#include "support/manual_clock.h"
#include "support/matchers.h"

namespace streammill::server {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

class ServerTest : public testing::Test {
 protected:
  ServerTest() {
    std::string pattern = testing::TempDir() + "streammill-XXXXXX";
    api.home = mkdtemp(pattern.data());
    api.clock = clock;
    add_session_routes(api, "code");
    const auto wait = [this](Request&) {
      entered.release();
      released.wait();
      return Reply();
    };
    api.add({.id = "slow", .path = "/slow", .need = Need::sign_in, .slow = true, .handle = wait});
  }
  void TearDown() override { remove_all(api.home); }

  void open(Exposure::Options exposure = {}, Turns::Limits turns = {}) {
    dispatcher.emplace(
        api, Exposure(std::move(exposure)),
        Dispatcher::Options{.say = [this](LogLevel, const std::string& line) { log += line; },
                            .turns = turns});
  }

  [[nodiscard]] std::string credential_for(const std::string& name,
                                           Credential credential = {}) const {
    Store store(api.home, Store::Access::writing);
    credential.user = add_user(store, {.name = name}).id;
    const std::string secret = issue(store, credential);
    store.commit();
    return "Bearer " + secret;
  }

  HttpResponse get(const std::string& target, const std::string& header, const std::string& value,
                   const std::string& peer = "127.0.0.1") {
    return dispatcher->answer({.method = "GET",
                               .target = target,
                               .headers = {{"host", "localhost"}, {header, value}},
                               .peer = peer});
  }

  HttpResponse set_up() {
    return dispatcher->answer(
        {.method = "POST",
         .target = "/setup?code=code",
         .headers = {{"host", "localhost"}, {"content-type", "application/json"}},
         .body = R"({"name": "first", "password": "long enough"})",
         .peer = "127.0.0.1"});
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Api api;
  std::optional<Dispatcher> dispatcher;
  std::string log;
  std::counting_semaphore<> entered{0};
  std::latch released{1};
};

TEST_F(ServerTest, a_query_that_got_no_turn_in_its_sandbox_may_be_sent_again) {
  api.add({.id = "busy", .path = "/busy", .need = Need::nothing, .handle = [](Request&) -> Reply {
             throw sql::Busy("too many queries.");
           }});
  open();
  const HttpResponse response = get("/busy", "accept", "*/*");
  EXPECT_EQ(response.status, Status::too_many_requests);
  EXPECT_THAT(response.headers, testing::Contains(testing::Pair("Retry-After", "1")));
}

TEST_F(ServerTest, a_sign_in_link_lasts_an_hour_or_until_the_next) {
  SignInLink link;
  const std::string first = link.issue("viewer", clock->now());
  const std::string second = link.issue("viewer", clock->now());
  EXPECT_EQ(link.redeem(first, clock->now()), std::nullopt);
  EXPECT_EQ(link.redeem(second, clock->now() + 1h), std::nullopt);
  EXPECT_EQ(link.redeem(second, clock->now() + 59min), "viewer");
}

TEST_F(ServerTest, the_setup_link_lasts_an_hour) {
  open();
  clock->advance(59min);
  EXPECT_EQ(get("/setup?code=code", "accept", "*/*").status, Status::ok);
  clock->advance(1min);
  EXPECT_EQ(set_up().status, Status::forbidden);
}

TEST_F(ServerTest, a_session_lasts_two_weeks_and_a_token_as_long_as_it_says) {
  open();
  const std::string cookie = split(set_up().headers.at(0).second, ';').at(0);
  const std::string brief = credential_for("a", {.expires = clock->now() + 1h});
  const std::string lasting = credential_for("b");
  EXPECT_EQ(get("/api/session", "authorization", brief).status, Status::ok);
  clock->advance(session_lifetime - 1ms);
  EXPECT_EQ(get("/api/session", "authorization", brief).status, Status::unauthorized);
  EXPECT_EQ(get("/api/session", "cookie", cookie).status, Status::ok);
  clock->advance(1ms);
  EXPECT_EQ(get("/api/session", "cookie", cookie).status, Status::unauthorized);
  EXPECT_EQ(get("/api/session", "authorization", lasting).status, Status::ok);
}

TEST_F(ServerTest, a_request_that_goes_round_the_proxy_is_refused) {
  open({.host = "0.0.0.0", .url = "https://mill.example.com", .proxies = {"192.0.2.0/25"}});
  const std::string token = credential_for("a");
  for (const char* peer : {"192.0.2.127", "::ffff:192.0.2.1", "::1"}) {
    EXPECT_EQ(get("/api/session", "authorization", token, peer).status, Status::ok) << peer;
  }
  EXPECT_THAT(get("/api/session", "authorization", token, "192.0.2.128").body,
              HasSubstr("not_through_proxy"));
}

TEST_F(ServerTest, queries_under_way_are_limited_for_each_person_and_in_all) {
  open({}, {.in_all = 2, .for_a_person = 1, .patience = 1ms});
  const std::array people{credential_for("a"), credential_for("b"), credential_for("c")};
  const auto ask = [&](int person) { return get("/slow", "authorization", people.at(person)); };
  {
    const std::jthread first(ask, 0);
    entered.acquire();
    EXPECT_THAT(ask(0).body, HasSubstr("you have as many queries"));
    const std::jthread second(ask, 1);
    entered.acquire();
    EXPECT_THAT(ask(2).body, HasSubstr("the server has as many queries"));
    EXPECT_EQ(get("/api/session", "authorization", people[0]).status, Status::ok);
    released.count_down();
  }
  EXPECT_EQ(ask(0).status, Status::no_content);
}

TEST_F(ServerTest, access_that_is_taken_away_while_a_request_waits_is_gone) {
  open({}, {.in_all = 1, .patience = 1h, .waiting = 1});
  const std::array people{credential_for("a"), credential_for("b")};
  const auto ask = [&](int person) { return get("/slow", "authorization", people.at(person)); };
  const auto is_waiting = [&] {
    Metrics metrics;
    api.metrics.at(0)(metrics);
    return metrics.text().find("queries_waiting 1") != std::string::npos;
  };
  const std::jthread first(ask, 0);
  entered.acquire();
  auto second = std::async(std::launch::async, ask, 1);
  while (!is_waiting()) std::this_thread::sleep_for(1ms);
  EXPECT_EQ(ask(0).status, Status::too_many_requests);
  {
    Store store(api.home, Store::Access::writing);
    remove_user(store, "b");
    store.commit();
  }
  released.count_down();
  EXPECT_EQ(second.get().status, Status::unauthorized);
}

TEST_F(ServerTest, a_librarys_own_failure_is_neither_logged_nor_shown) {
  api.add(
      {.id = "broken", .path = "/broken", .need = Need::sign_in, .handle = [](Request&) -> Reply {
         throw std::runtime_error("a row");
       }});
  open();
  const HttpResponse response = get("/broken", "authorization", credential_for("a"));
  EXPECT_EQ(response.status, Status::internal);
  EXPECT_THAT(log, HasSubstr("broken failed"));
  EXPECT_THAT(log + response.body, Not(HasSubstr("a row")));
}

TEST_F(ServerTest, what_is_cached_is_read_once_and_again_after_each_change) {
  StoreCache<std::size_t> cache(api.home);
  int loads = 0;
  const auto count_users = [&] {
    ++loads;
    return Store(api.home, Store::Access::reading).run("select 1 from users").size();
  };
  for (std::size_t users = 1; users <= 3; ++users) {
    std::ignore = credential_for(fmt("u{}", users));
    EXPECT_EQ(cache.get("", count_users), users);
    while (!store_stamp(api.home)) std::this_thread::sleep_for(5ms);
    EXPECT_EQ(cache.get("", count_users), users);
    const int before = loads;
    EXPECT_EQ(cache.get("", count_users), users);
    EXPECT_EQ(loads, before);
  }
}

TEST(Turns, a_request_waits_for_one_that_comes_free) {
  Turns turns({.in_all = 1, .patience = 1h});
  std::future<void> second;
  {
    const Turns::Turn first(turns, 1);
    second = std::async(std::launch::async, [&] { const Turns::Turn turn(turns, 2); });
    EXPECT_EQ(second.wait_for(20ms), std::future_status::timeout);
  }
  EXPECT_NO_THROW(second.get());
}

TEST(Exposure, a_client_is_the_last_address_before_the_stated_proxies) {
  const Exposure exposure({.url = "https://mill.example.com", .proxies = {"10.0.0.0/8"}});
  const auto client = [&](const std::string& peer, const std::string& forwarded) {
    return exposure.client_address({.headers = {{"x-forwarded-for", forwarded}}, .peer = peer});
  };
  EXPECT_EQ(client("10.0.0.1", "192.0.2.1, 192.0.2.2, 10.9.9.9"), "192.0.2.2");
  EXPECT_EQ(client("10.0.0.1", "192.0.2.1, unknown"), "10.0.0.1");
  EXPECT_EQ(client("192.0.2.3", "192.0.2.1"), "192.0.2.3");
}

TEST(Exposure, credentials_go_only_over_tls_or_to_this_machine) {
  using Headers = decltype(HttpRequest::headers);
  const auto gives = [](const Exposure& exposure, const char* peer, const Headers& headers = {}) {
    try {
      exposure.check_private({.headers = headers, .peer = peer});
      return true;
    } catch (const Refusal&) {
      return false;
    }
  };
  const Exposure proxied({.url = "https://mill.example.com", .proxies = {"10.0.0.1"}});
  const Exposure secure({.certificate = "c", .key = "k"});
  const Headers by_https{{"x-forwarded-proto", "https"}};
  EXPECT_TRUE(gives(proxied, "::1"));
  EXPECT_TRUE(gives(proxied, "10.0.0.1", by_https));
  EXPECT_TRUE(gives(secure, "192.0.2.1"));
  EXPECT_FALSE(gives(proxied, "10.0.0.1"));
  EXPECT_FALSE(gives(proxied, "10.0.0.1", {{"x-forwarded-for", "127.0.0.1"}}));
  EXPECT_FALSE(gives(proxied, "10.0.0.1", {{"x-forwarded-proto", "https, http"}}));
  EXPECT_FALSE(gives(proxied, "192.0.2.1", by_https));
  EXPECT_FALSE(gives(secure, "10.0.0.1", {{"x-forwarded-proto", "http"}}));
}

TEST(Exposure, beyond_loopback_needs_tls_or_a_proxy) {
  for (const char* host : {"0.0.0.0", "::", "192.0.2.1", "::ffff:192.0.2.1", "128.0.0.1"}) {
    EXPECT_THAT([&] { Exposure({.host = host}); }, throws(ErrorCode::invalid_argument, "clear"));
    EXPECT_TRUE(Exposure({.host = host, .certificate = "c", .key = "k"}).is_secure());
  }
  EXPECT_EQ(Exposure({.host = "::1"}).local_url(80), "http://[::1]:80");
  EXPECT_EQ(Exposure({.host = "localhost"}).local_url(80), "http://127.0.0.1:80");
}

class ThrottleTest : public testing::Test {
 protected:
  bool admits(const std::string& name, const std::string& address) {
    try {
      throttle.charge(name, address, now);
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  Throttle throttle;
  TimePoint now{1h};
};

TEST_F(ThrottleTest, a_strangers_guesses_bar_the_stranger_for_a_while) {
  for (int guess = 0; guess < 5; ++guess) EXPECT_TRUE(admits("a", fmt("2001:db8::{}", guess)));
  EXPECT_TRUE(admits("a", "2001:db8:1::1"));
  now += Throttle::window - 1ms;
  EXPECT_FALSE(admits("A", "2001:db8::9"));
  now += 1ms;
  EXPECT_TRUE(admits("a", "2001:db8::9"));
}

TEST_F(ThrottleTest, guesses_spread_over_names_or_addresses_are_limited_too) {
  for (int guess = 0; guess <= 30; ++guess) EXPECT_EQ(admits(fmt("{}", guess), "::1"), guess < 30);
  for (int guess = 0; guess <= 100; ++guess) {
    EXPECT_EQ(admits("a", fmt("192.0.2.{}", guess)), guess < 100);
  }
}

TEST_F(ThrottleTest, a_right_password_counts_for_nothing) {
  for (int time = 0; time < 200; ++time) {
    ASSERT_TRUE(admits("a", "::1"));
    throttle.refund("a", "::1", now);
  }
}

TEST(RouteTable, a_literal_segment_wins_and_a_route_cannot_be_declared_twice) {
  std::vector<Route> routes{{.id = "any", .path = "/a/{name}"}, {.id = "own", .path = "/a/own"}};
  EXPECT_EQ(RouteTable(routes).find("GET", "/a/own").route->id, "own");
  routes.push_back({.id = "again", .path = "/a/{id}"});
  EXPECT_THAT([&] { RouteTable{routes}; }, throws(ErrorCode::internal, "twice"));
}

TEST(Metrics, a_label_stays_text) {
  Metrics metrics;
  metrics.gauge("rows", "Rows.", 2, {{"topic", "a\"}\n\\"}});
  EXPECT_THAT(metrics.text(), testing::EndsWith("\nstreammill_rows{topic=\"a\\\"}\\n\\\\\"} 2\n"));
}

}  // namespace
}  // namespace streammill::server
