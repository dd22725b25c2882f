#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "land/simulation/world.h"
#include "land/spec.h"

namespace streammill::land::simulation {

/// Produces messages, and knows from plain containers what the tables must then hold.
class Workload {
 public:
  enum class Kind : std::uint8_t { append, keyed, several_outputs };

  Workload(World& world, Kind kind) : world_(&world), kind_(kind) {}

  [[nodiscard]] PipelineSpec spec() const;
  void produce();

  /// How the tables differ from the model, or "".
  [[nodiscard]] std::string difference() const;

 private:
  using Rows = std::vector<std::string>;

  [[nodiscard]] std::map<std::string, Rows> expected() const;

  World* world_;
  Kind kind_;
  std::int64_t produced_ = 0;
  /// Each message's number and amount, by its key in a keyed table, or else by its number.
  std::map<std::int64_t, std::string> rows_;
  /// Partition and offset.
  Rows rejects_;
};

}  // namespace streammill::land::simulation
