#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>
#include <utility>

#include "base/workers.h"
#include "land/pipeline.h"
#include "land/run.h"
#include "land/simulation/workload.h"

namespace streammill::land::simulation {
namespace {

using Kind = Workload::Kind;

struct Worker {
  Worker(World& world, PipelineSpec its_spec, bool is_fenced)
      : process(world, is_fenced),
        spec(std::move(its_spec)),
        meter({}, process.lake().clock),
        pipeline(process.broker(), process.lake(), process.lake(), spec, meter) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  Worker(Worker&&) = delete;
  Worker& operator=(Worker&&) = delete;
  /// A process that is killed cleans nothing up.
  ~Worker() { process.kill(); }

  Process process;
  PipelineSpec spec;
  Meter meter;
  Pipeline pipeline;
  bool is_busy = false;
};

/// Workers on one topic and its tables. One may run in the middle of another's step, as if that
/// one were frozen.
class Simulation {
 public:
  Simulation(std::uint64_t seed, Kind kind, bool is_fenced = true)
      : world(seed, 1 + static_cast<int>(seed / 3 % 3)),
        workload(world, kind),
        is_fenced_(is_fenced) {}

  void add_worker(std::vector<PartitionId> partitions = {}) {
    PipelineSpec spec = workload.spec();
    spec.partitions = std::move(partitions);
    spec.rollover = {.age = Duration(500), .messages = 1 + world.below(8)};
    specs_.push_back(std::move(spec));
    workers_.emplace_back();
  }

  void run_a_worker() {
    const auto index = static_cast<std::size_t>(world.below(static_cast<int>(workers_.size())));
    std::unique_ptr<Worker>& worker = workers_[index];
    if (worker && worker->is_busy) return;
    if (!worker || worker->process.is_dead()) {
      worker = std::make_unique<Worker>(world, specs_[index], is_fenced_);
    }
    worker->is_busy = true;
    try {
      Call call;
      worker->pipeline.step(call);
    } catch (const Crash&) {
      worker->process.kill();
    } catch (const Error& error) {
      if (!may_pass(error)) throw;
    }
    worker->is_busy = false;
  }

  void run(int turns) {
    for (int turn = 0; turn < turns; ++turn) {
      if (world.below(3) > 0) workload.produce();
      // Now and then, long enough for expired files to be deleted.
      world.shared.clock->advance(world.below(40) == 0 ? std::chrono::minutes(45)
                                                       : Duration(world.below(300)));
      run_a_worker();
    }
  }

  /// Lands the rest with nothing going wrong, and compares what survives a power cut.
  std::string settle() {
    world.fault_at = nullptr;
    workers_.clear();
    PipelineSpec spec = workload.spec();
    spec.until_end = true;
    const Process process(world);
    Call call;
    land::run(process.broker(), process.lake(), spec, {}, call);
    world.deliver_delayed();
    world.cut_power();
    return workload.difference();
  }

  World world;
  Workload workload;

 private:
  bool is_fenced_;
  std::vector<PipelineSpec> specs_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

Fault random_fault(Simulation& simulation, std::string_view step, int rarity) {
  World& world = simulation.world;
  if (world.below(20) == 0) world.deliver_delayed();
  if (world.below(12) == 0) {
    for (int steps = 1 + world.below(4); steps > 0; --steps) simulation.run_a_worker();
  }
  if (step == "swap" && world.below(8) == 0) {
    return std::array{Fault::reply_lost, Fault::request_lost,
                      Fault::request_delayed}[world.below(3)];
  }
  if (world.below(rarity) != 0) return Fault::none;
  return std::array{Fault::outage, Fault::outage, Fault::crash, Fault::power_cut}[world.below(4)];
}

struct Outcome {
  /// Empty if the tables are right.
  std::string failure;
  std::vector<std::string_view> trace;
};

Outcome run_seed(std::uint64_t seed, bool is_fenced = true) try {
  const auto kind = static_cast<Kind>(seed % 3);
  Simulation simulation(seed, kind, is_fenced);
  World& world = simulation.world;
  for (int workers = 1 + world.below(3); workers > 0; --workers) {
    const bool splits = kind != Kind::keyed && world.below(3) == 0;
    const int partition = world.below(static_cast<int>(world.partitions.size()));
    simulation.add_worker(splits ? std::vector{partition} : std::vector<PartitionId>());
  }
  const int rarity = 20 + world.below(200);
  world.fault_at = [&](std::string_view step) { return random_fault(simulation, step, rarity); };
  // Expiry takes over a hundred snapshots.
  simulation.run(seed % 334 < 3 ? 900 : 50);
  return {.failure = simulation.settle(), .trace = world.trace};
} catch (const std::exception& error) {
  return {.failure = error.what()};
}

TEST(LandingSimulation, each_message_is_in_the_table_once_or_among_the_rejects) {
  const char* only = std::getenv("STREAMMILL_SEED");
  const char* count = std::getenv("STREAMMILL_SEED_COUNT");
  const std::uint64_t seeds = count ? std::stoull(count) : 1000;
  std::atomic<std::uint64_t> next = only ? std::stoull(only) : 0;
  const std::uint64_t end = only ? next + 1 : seeds;
  std::vector<std::jthread> threads;
  while (threads.size() < Workers::thread_count()) {
    threads.emplace_back([&] {
      for (std::uint64_t seed = next++; seed < end; seed = next++) {
        EXPECT_EQ(run_seed(seed).failure, "") << "Replay it with STREAMMILL_SEED=" << seed;
      }
    });
  }
}

TEST(LandingSimulation, a_seed_takes_the_same_steps_each_time) {
  for (std::uint64_t seed = 3; seed < 21; ++seed) {
    const Outcome first = run_seed(seed);
    EXPECT_GT(first.trace.size(), 50);
    EXPECT_EQ(first.trace, run_seed(seed).trace) << "seed " << seed;
  }
}

TEST(LandingSimulation, without_the_fence_rows_are_duplicated) {
  std::vector<std::string> failures;
  for (std::uint64_t seed = 3; seed < 60; seed += 3) {
    failures.push_back(run_seed(seed, false).failure);
  }
  EXPECT_THAT(failures, testing::Contains(testing::ContainsRegex("too many of \\[[0-9]")));
}

TEST(LandingSimulation, a_power_cut_at_any_one_step_loses_nothing) {
  for (const Kind kind : {Kind::append, Kind::keyed, Kind::several_outputs}) {
    std::size_t fatal = 1;
    for (bool crashed = true; crashed; ++fatal) {
      Simulation simulation(4, kind);
      simulation.add_worker();
      simulation.world.fault_at = [&](std::string_view) {
        return simulation.world.trace.size() == fatal ? Fault::power_cut : Fault::none;
      };
      simulation.run(24);
      crashed = simulation.world.boot > 0;
      ASSERT_EQ(simulation.settle(), "") << "at step " << fatal;
    }
    EXPECT_GT(fatal, 30);
  }
}

}  // namespace
}  // namespace streammill::land::simulation
