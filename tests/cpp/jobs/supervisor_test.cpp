#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "jobs/fixture.h"
#include "jobs/supervisor.h"

namespace streammill::jobs {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Supervising : public Hosted {
 protected:
  Supervising() {
    Store store(host.home, Store::Access::writing);
    save_function(store, function);
    store.commit();
  }

  void pass(Duration duration) {
    clock->advance(duration);
    supervisor->step();
  }

  void crash(int code = 1) {
    started.back()->exit = Exit{.code = code, .last_words = "MemoryError"};
    pass(0s);
  }

  /// How long it takes until it is started again.
  std::int64_t seconds_to_restart() {
    const TimePoint from = clock->now();
    for (const auto count = started.size();
         started.size() == count && clock->now() < from + 5min;) {
      pass(1s);
    }
    return (clock->now() - from) / 1s;
  }

  void report(std::string_view text) const {
    std::ofstream(function.report(host.home)) << text;
    touch(function.report(host.home));
  }

  [[nodiscard]] FunctionHealth seen() const { return health().functions.at(0); }
  [[nodiscard]] std::string_view state() const { return name_of(seen().state); }

  Function function{.collection = "events",
                    .name = "flights",
                    .definition = {.copy = "code-1/flights.py", .python = "/venv/python"}};
  std::optional<Supervisor> supervisor{host};
};

TEST_F(Supervising, the_copy_is_started_once_by_the_recorded_interpreter) {
  pass(0s);
  pass(1h);
  ASSERT_THAT(started, SizeIs(1));
  const std::vector<std::string>& command = started[0]->launch.command;
  EXPECT_EQ(command[0], "/venv/python");
  EXPECT_THAT(command, Contains((function.folder(host.home) / "code-1/flights.py").native()));
  EXPECT_THAT(command, Contains("--coll=events"));
}

TEST_F(Supervising, pauses_double_up_to_a_minute_and_begin_anew_after_a_run_that_lasts) {
  pass(0s);
  std::vector<std::int64_t> pauses;
  while (pauses.size() < 8) {
    crash();
    pauses.push_back(seconds_to_restart());
  }
  EXPECT_THAT(pauses, ElementsAre(1, 2, 4, 8, 16, 32, 60, 60));
  pass(Supervisor::settling_time);
  crash();
  EXPECT_EQ(seconds_to_restart(), 1);
  EXPECT_EQ(seen().function.attempts.restarts, 9);
}

TEST_F(Supervising, a_clock_that_is_set_back_does_not_put_off_a_restart) {
  pass(0s);
  crash();
  pass(-24h);
  EXPECT_THAT(started, SizeIs(2));
}

TEST_F(Supervising, one_that_needs_a_person_stays_stopped_until_enabled) {
  pass(0s);
  report(R"({"state": "waiting", "error": "it raised\nTraceback: KeyError"})");
  crash(Supervisor::needs_a_person);
  pass(1h);
  EXPECT_THAT(started, SizeIs(1));
  EXPECT_EQ(state(), "failed");
  EXPECT_THAT(seen().error, HasSubstr("Traceback: KeyError"));

  set_enabled(host.home, function, true);
  EXPECT_EQ(state(), "starting");
  pass(0s);
  EXPECT_THAT(started, SizeIs(2));
}

TEST_F(Supervising, a_new_server_gives_one_that_needed_a_person_one_try) {
  pass(0s);
  crash(Supervisor::needs_a_person);
  supervisor.emplace(host);
  pass(0s);
  EXPECT_EQ(state(), "restarting");
  report(R"({"state": "running"})");
  EXPECT_EQ(state(), "running");
  crash(Supervisor::needs_a_person);
  pass(1h);
  EXPECT_THAT(started, SizeIs(2));
  EXPECT_EQ(state(), "failed");
}

TEST_F(Supervising, a_successor_starts_only_when_the_old_process_has_ended) {
  pass(0s);
  set_enabled(host.home, function, true);
  pass(1s);
  EXPECT_FALSE(started[0]->asked_to_stop);

  set_enabled(host.home, function, false);
  pass(1s);
  EXPECT_TRUE(started[0]->asked_to_stop);
  EXPECT_EQ(state(), "stopping");
  set_enabled(host.home, function, true);
  pass(1s);
  EXPECT_THAT(started, SizeIs(1));

  crash(137);
  EXPECT_THAT(started, SizeIs(2));
  EXPECT_EQ(seen().function.attempts.failures, 0);
}

TEST_F(Supervising, a_new_server_waits_for_what_a_killed_one_had_started) {
  std::optional<Descriptor> leftover = try_lock(function.folder(host.home));
  pass(1s);
  EXPECT_THAT(started, IsEmpty());
  leftover.reset();
  pass(0s);
  EXPECT_THAT(started, SizeIs(1));
}

TEST_F(Supervising, a_start_that_fails_is_shown_and_tried_again) {
  out_of_processes = true;
  pass(0s);
  EXPECT_EQ(state(), "restarting");
  EXPECT_THAT(seen().error, HasSubstr("too many processes"));
  out_of_processes = false;
  EXPECT_EQ(seconds_to_restart(), 1);
}

TEST_F(Supervising, an_old_report_never_looks_well) {
  pass(0s);
  report(R"({"state": "running", "lag_messages": 7})");
  EXPECT_TRUE(health().all_well());
  EXPECT_EQ(seen().lag_messages, 7);

  pass(longest_silence + 1s);
  EXPECT_EQ(state(), "unresponsive");
  EXPECT_EQ(seen().lag_messages, std::nullopt);
  report(R"({"state": "running"})");
  crash();
  EXPECT_EQ(state(), "restarting");
  pass(1s);
  EXPECT_EQ(state(), "restarting");
  report(R"({"state": "running"})");
  EXPECT_EQ(state(), "running");
  server.reset();
  EXPECT_EQ(state(), "stopped");
  EXPECT_FALSE(health().all_well());
}

TEST_F(Supervising, a_function_that_hangs_falls_behind_and_is_then_not_well) {
  pass(0s);
  report(R"({"state": "running", "lag_messages": 3, "lag_ms": 1000, "busy_ms": 60000})");
  EXPECT_EQ(state(), "running");
  EXPECT_EQ(seen().lag, 61s);
  report(R"({"state": "running", "lag_messages": 3, "lag_ms": 1000, "busy_ms": 301000})");
  EXPECT_EQ(state(), "unresponsive");
}

TEST_F(Supervising, one_that_is_cut_off_or_busy_does_not_claim_to_have_caught_up) {
  pass(0s);
  report(R"({"state": "running", "lag_messages": 0, "busy_ms": 200})");
  EXPECT_EQ(seen().lag, 0s);
  for (const char* text : {R"({"state": "waiting", "lag_messages": 0})",
                           R"({"state": "running", "lag_messages": 0, "busy_ms": 31000})"}) {
    report(text);
    EXPECT_EQ(seen().lag, std::nullopt);
    EXPECT_EQ(seen().lag_messages, std::nullopt);
  }
}

TEST_F(Supervising, one_that_never_reports_and_a_server_that_is_stuck_are_not_well) {
  pass(0s);
  report("{ damaged");
  EXPECT_EQ(state(), "starting");
  pass(3min);
  EXPECT_EQ(state(), "unresponsive");
  EXPECT_EQ(check_health(host.home, clock->now() + 1min).server.state, State::unresponsive);
}

TEST_F(Supervising, a_crash_loop_is_not_well_between_crashes_until_it_commits) {
  pass(0s);
  for (int round = 0; round < 3; ++round) {
    crash();
    seconds_to_restart();
  }
  report(R"({"state": "running"})");
  EXPECT_EQ(state(), "restarting");
  EXPECT_THAT(seen().error, HasSubstr("MemoryError"));
  report(R"({"state": "running", "commits": 1})");
  EXPECT_EQ(state(), "running");
}

TEST_F(Supervising, rejects_and_the_last_commit_outlast_a_restart) {
  pass(0s);
  report(R"({"state": "running", "rejected": 2, "last_commit": "2027-01-01T00:00:05.000Z"})");
  crash();
  pass(1s);
  report(R"({"state": "running", "rejected": 3, "last_commit": null})");
  EXPECT_EQ(seen().progress.rejected, 5);
  EXPECT_EQ(seen().progress.last_commit, parse_time("2027-01-01T00:00:05Z", {}));
}

}  // namespace
}  // namespace streammill::jobs
