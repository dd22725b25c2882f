#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "broker/broker.h"
#include "support/memory_lake.h"

/// A broker, a store, a catalog and a clock in memory, as several processes see them. Every call
/// to one of them is a step at which something may go wrong.
namespace streammill::land::simulation {

/// The process has died. It is no Error, so nothing mistakes it for an outage.
struct Crash {};

struct Record {
  std::string key;
  std::optional<std::string> value;
  /// It takes an offset but is never delivered, as a transaction's marker is.
  bool is_marker = false;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// What a step does, beside its work.
enum class Fault : std::uint8_t {
  none,
  outage,
  crash,
  /// Every process dies, and what was not synced is lost or cut.
  power_cut,
  /// Only for the catalog's swap, which then is done, is not done, or is done some steps later.
  reply_lost,
  request_lost,
  request_delayed,
};

class World {
 public:
  World(std::uint64_t seed, int partition_count) : random(seed), partitions(partition_count) {}

  /// From 0 to `count` - 1. The standard distributions differ between libraries.
  int below(int count) { return static_cast<int>(random() % static_cast<std::uint64_t>(count)); }

  void cut_power();
  void deliver_delayed();

  std::mt19937_64 random;
  lake::MemoryLake shared;
  std::vector<std::vector<Record>> partitions;
  /// Chooses each step's fault, and may first let another process run.
  std::function<Fault(std::string_view step)> fault_at;
  /// The names of the steps so far.
  std::vector<std::string_view> trace;
  std::vector<std::function<void()>> delayed;
  /// Processes from before the last power cut are dead.
  int boot = 0;
};

/// One process's way to the world. Once it is dead, its calls do nothing but throw Crash.
class Process {
 public:
  /// An unfenced one is shown the checkpoints as it last left them, whoever has moved them since.
  explicit Process(World& world, bool is_fenced = true);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  Process(Process&&) = delete;
  Process& operator=(Process&&) = delete;
  ~Process() = default;

  /// Throws for an outage or a crash, and returns any other fault.
  Fault step(std::string_view name, ErrorCode outage);

  void kill() { is_killed_ = true; }
  [[nodiscard]] bool is_dead() const { return is_killed_ || boot_ != world_->boot; }

  [[nodiscard]] World& world() const { return *world_; }
  [[nodiscard]] const lake::Lake& lake() const { return lake_; }
  [[nodiscard]] Broker& broker() const { return *broker_; }

 private:
  World* world_;
  int boot_;
  bool is_killed_ = false;
  lake::Lake lake_;
  std::unique_ptr<Broker> broker_;
};

std::unique_ptr<Broker> broker_of(Process& process);

}  // namespace streammill::land::simulation
