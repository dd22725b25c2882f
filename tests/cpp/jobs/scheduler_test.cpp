#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "jobs/fixture.h"
#include "jobs/scheduler.h"

namespace streammill::jobs {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

class Scheduling : public Hosted {
 protected:
  void add(Schedule schedule) {
    const std::filesystem::path file = scratch.path() / "job.sh";
    std::ofstream(file) << "true";
    job = add_job(host, {.name = "job", .file = file, .schedule = std::move(schedule)}, call);
  }

  void pass(Duration duration) {
    clock->advance(duration);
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
  clock->advance(1min);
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

}  // namespace
}  // namespace streammill::jobs
