#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.h"
#include "jobs/files.h"
#include "jobs/health.h"
#include "jobs/log.h"
#include "jobs/scheduler.h"
#include "jobs/supervisor.h"

namespace streammill::jobs {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class SetClock final : public Clock {
 public:
  [[nodiscard]] TimePoint now() const override { return time; }
  void sleep(Duration duration, Call&) override { time += duration; }

  TimePoint time = parse_time("2027-01-01T00:00:10Z", {});
};

struct Process {
  Launch launch;
  bool asked_to_stop = false;
  std::optional<Exit> exit;
};

class FakeChild final : public Child {
 public:
  explicit FakeChild(std::shared_ptr<Process> process) : process_(std::move(process)) {}
  std::optional<Exit> poll() override { return process_->exit; }
  void stop() override { process_->asked_to_stop = true; }

 private:
  std::shared_ptr<Process> process_;
};

class Hosted : public testing::Test {
 protected:
  std::unique_ptr<Child> launch(const Launch& launch) {
    if (out_of_processes) throw Error(ErrorCode::io, "too many processes.");
    started.push_back(std::make_shared<Process>(Process{.launch = launch}));
    return std::make_unique<FakeChild>(started.back());
  }

  /// As if written now.
  void touch(const std::filesystem::path& file) const {
    const timespec now{.tv_sec = clock->time.time_since_epoch() / 1s};
    utimensat(AT_FDCWD, file.c_str(), std::array{now, now}.data(), 0);
  }

  [[nodiscard]] Health health() const {
    touch(lock_file(host.home / "server"));
    return check_health(host.home, clock->time);
  }

  ScratchFolder scratch;
  std::shared_ptr<SetClock> clock = std::make_shared<SetClock>();
  std::vector<std::shared_ptr<Process>> started;
  bool out_of_processes = false;
  Host host{.home = scratch.path() / "home", .clock = clock, .launch = [this](const Launch& given) {
              return launch(given);
            }};
  std::optional<Descriptor> server = try_lock(host.home / "server");
  Call call;
};

class Supervising : public Hosted {
 protected:
  Supervising() {
    Store store(host.home, Store::Access::writing);
    save_function(store, function);
    store.commit();
  }

  void pass(Duration duration) {
    clock->time += duration;
    supervisor->step();
  }

  void crash(int code = 1) {
    started.back()->exit = Exit{.code = code, .last_words = "MemoryError"};
    pass(0s);
  }

  /// How long it takes until it is started again.
  std::int64_t seconds_to_restart() {
    const TimePoint from = clock->time;
    for (const auto count = started.size(); started.size() == count && clock->time < from + 5min;) {
      pass(1s);
    }
    return (clock->time - from) / 1s;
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
  EXPECT_EQ(check_health(host.home, clock->time + 1min).server.state, State::unresponsive);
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

class Scheduling : public Hosted {
 protected:
  void add(Schedule schedule) {
    const std::filesystem::path file = scratch.path() / "job.sh";
    std::ofstream(file) << "true";
    job = add_job(host, {.name = "job", .file = file, .schedule = std::move(schedule)}, call);
  }

  void pass(Duration duration) {
    clock->time += duration;
    scheduler.step();
  }

  void finish(int code = 0) {
    started.back()->exit = Exit{.code = code};
    pass(0s);
  }

  /// Oldest first, as seconds after the job was added.
  [[nodiscard]] std::vector<std::int64_t> starts() const {
    std::vector<std::int64_t> seconds;
    for (const jobs::Run& run : list_runs(host.home, job)) {
      seconds.insert(seconds.begin(), (run.started - job.served) / 1s);
    }
    return seconds;
  }

  [[nodiscard]] std::string_view state() const { return name_of(health().jobs.at(0).state); }

  Job job;
  Scheduler scheduler{host};
};

TEST_F(Scheduling, an_interval_does_not_drift_with_late_starts) {
  add({.every = 1min});
  pass(59s);
  pass(8s);
  finish();
  pass(52s);
  pass(1s);
  EXPECT_THAT(starts(), ElementsAre(67, 120));
}

TEST_F(Scheduling, times_that_pass_during_a_run_or_without_a_server_make_one_run) {
  add({.cron = "* * * * *"});
  pass(50s);
  for (int minute = 0; minute < 5; ++minute) pass(1min);
  EXPECT_THAT(started, SizeIs(1));
  finish();
  finish();
  pass(24h);
  finish();
  pass(59s);
  EXPECT_THAT(starts(), ElementsAre(50, 350, 86'750));
}

TEST_F(Scheduling, a_run_by_hand_and_a_scheduled_one_never_overlap) {
  add({.every = 1min});
  const std::unique_ptr<ActiveRun> by_hand = ActiveRun::start(host, job, false);
  pass(2min);
  finish();
  EXPECT_THAT(started, SizeIs(1));

  EXPECT_TRUE(by_hand->poll());
  pass(0s);
  EXPECT_THAT(started, SizeIs(2));
  EXPECT_EQ(ActiveRun::start(host, job, false), nullptr);
}

TEST_F(Scheduling, times_that_pass_while_it_is_disabled_are_not_made_up_for) {
  add({.every = 1min});
  set_enabled(host, job, false);
  pass(150s);
  set_enabled(host, job, true);
  pass(29s);
  pass(1s);
  EXPECT_THAT(starts(), ElementsAre(180));
}

TEST_F(Scheduling, a_clock_set_back_a_little_repeats_nothing_and_a_lot_stalls_nothing) {
  add({.cron = "* * * * *"});
  pass(50s);
  finish();
  pass(-5s);
  pass(10s);
  EXPECT_THAT(started, SizeIs(1));
  pass(-24h);
  pass(1min);
  EXPECT_THAT(started, SizeIs(2));
}

TEST_F(Scheduling, it_is_not_well_from_a_failure_until_a_success_or_when_overdue) {
  add({.every = 1min});
  pass(1min);
  EXPECT_EQ(state(), "running");
  finish(2);
  EXPECT_EQ(state(), "failed");
  pass(1min);
  EXPECT_EQ(state(), "failed");
  finish();
  server.reset();
  EXPECT_EQ(state(), "scheduled");
  clock->time += 1min;
  EXPECT_EQ(state(), "stopped");
}

TEST_F(Scheduling, a_run_that_was_stopped_or_abandoned_is_no_success) {
  add({.every = 1min});
  ActiveRun::start(host, job, false);
  EXPECT_EQ(state(), "failed");
  pass(1min);
  EXPECT_FALSE(scheduler.wind_down());
  started.back()->exit = Exit{};
  EXPECT_TRUE(scheduler.wind_down());
  const auto interrupted = testing::Field(&jobs::Run::outcome, jobs::Run::Outcome::interrupted);
  EXPECT_THAT(list_runs(host.home, job), ElementsAre(interrupted, interrupted));
}

TEST_F(Scheduling, only_the_newest_runs_and_their_folders_are_kept) {
  add({.every = 1s});
  for (int run = 0; run < kept_runs + 2; ++run) {
    pass(1s);
    finish();
  }
  const std::vector<jobs::Run> runs = list_runs(host.home, job);
  EXPECT_THAT(runs, SizeIs(kept_runs));
  EXPECT_EQ(runs.back().number, 3);
  EXPECT_TRUE(exists(job.folder(host.home) / "3"));
  EXPECT_FALSE(exists(job.folder(host.home) / "2"));
}

std::vector<std::string> texts(LogReader& reader) {
  std::vector<std::string> found;
  for (const LogLine& line : reader.read()) found.push_back(line.text);
  return found;
}

TEST(Log, pieces_become_whole_lines_that_cannot_drive_a_terminal) {
  const ScratchFolder scratch;
  LogReader reader(scratch.path() / "log");
  EXPECT_THAT(texts(reader), IsEmpty());
  LogWriter writer(scratch.path() / "log");
  writer.write("one\r\n\ntw");
  EXPECT_THAT(texts(reader), ElementsAre("one", ""));
  writer.write("o\t\x1b[2J\xff");
  writer.note("ended");
  EXPECT_THAT(texts(reader), ElementsAre("two\t\\x1b[2J\\xff", "ended"));
  writer.write(std::string(40 * kibibyte, 'x') + "\n");
  EXPECT_THAT(texts(reader), ElementsAre(SizeIs(16'384), SizeIs(16'384), SizeIs(8'192)));
}

TEST(Log, a_follower_misses_nothing_across_rotations_and_a_latecomer_is_told) {
  const ScratchFolder scratch;
  const std::filesystem::path file = scratch.path() / "log";
  LogWriter writer(file, 200);
  LogReader follower(file);
  for (int number = 0; number < 100; ++number) {
    writer.write(std::to_string(number) + "\n");
    ASSERT_THAT(texts(follower), ElementsAre(std::to_string(number)));
  }
  EXPECT_LT(file_size(file) + std::filesystem::file_size(file.native() + ".1"), 500);

  for (int number = 100; number < 200; ++number) writer.write(std::to_string(number) + "\n");
  EXPECT_THAT(texts(follower), Contains(HasSubstr("dropped")).Times(1));
  LogReader latecomer(file);
  const std::vector<std::string> lines = texts(latecomer);
  EXPECT_THAT(lines.front(), HasSubstr("dropped"));
  EXPECT_EQ(lines.back(), "199");
  EXPECT_EQ(std::stoi(lines.at(1)), 201 - std::ssize(lines));
}

}  // namespace
}  // namespace streammill::jobs
