#pragma once

#include <memory>

#include "lake/table.h"

namespace streammill::lake {

/// A writer's upkeep of one table: compaction, the age limit, expiry of snapshots, and deleting
/// what expired an hour ago. Not thread-safe.
class Maintenance {
 public:
  Maintenance();
  Maintenance(const Maintenance&) = delete;
  Maintenance& operator=(const Maintenance&) = delete;
  Maintenance(Maintenance&&) noexcept;
  Maintenance& operator=(Maintenance&&) noexcept;
  ~Maintenance();

  /// Does a fraction of a second's work, if any is due, and returns whether it did. It is cheap
  /// when none is. A long compaction takes several steps, between which others may commit; it is
  /// abandoned if its inputs change. Losing a race is no error. After an Error, it can go on.
  bool step(Table& table, Call& call);

  /// All that is due, for a writer that is about to end.
  void finish(Table& table, Call& call);

 private:
  struct State;

  State& state_for(const Table& table);

  std::unique_ptr<State> state_;
};

}  // namespace streammill::lake
