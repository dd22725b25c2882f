#include "lake/maintenance.h"

#include <array>
#include <string>
#include <utility>

#include "lake/maintenance/compaction.h"
#include "lake/maintenance/expiry.h"

namespace streammill::lake {
namespace {

/// After as many, a writer that is about to end leaves the rest to its rivals.
constexpr int most_races_lost = 3;
constexpr auto pause_after_damage = std::chrono::minutes(10);

enum class Outcome : std::uint8_t { idle, worked, lost };

class Slot {
 public:
  explicit Slot(std::unique_ptr<Chore> chore) : chore_(std::move(chore)) {}

  Outcome step(Table& table, Call& call) {
    const Clock& clock = *table.lake().clock;
    if (clock.now() < paused_until_) return Outcome::idle;
    try {
      return chore_->step(table, look_, call) ? Outcome::worked : Outcome::idle;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::unsupported_table) {
        // Someone who is ahead of us may have deleted the file. It is damage if it comes up again.
        if (std::exchange(last_fault_, error.what()) == error.what()) {
          paused_until_ = clock.now() + pause_after_damage;
          throw;
        }
      } else if (error.code() != ErrorCode::commit_conflict) {
        throw;
      }
    }
    table.refresh(call);
    return Outcome::lost;
  }

  void look_at_once() { look_ = {}; }

 private:
  std::unique_ptr<Chore> chore_;
  NextLook look_;
  std::string last_fault_;
  TimePoint paused_until_ = TimePoint::min();
};

}  // namespace

struct Maintenance::State {
  std::string table_uuid;
  std::shared_ptr<References> references = std::make_shared<References>();
  std::array<Slot, 3> slots{Slot(compaction_chore()), Slot(expiry_chore(references)),
                            Slot(deletion_chore(references))};
  std::size_t turns = 0;

  /// The chores take turns, so that one that is busy or failing starves no other.
  Outcome step(Table& table, Call& call) {
    for (std::size_t tried = 0; tried < slots.size(); ++tried) {
      const Outcome outcome = slots[turns++ % slots.size()].step(table, call);
      if (outcome != Outcome::idle) return outcome;
    }
    return Outcome::idle;
  }
};

Maintenance::Maintenance() = default;
Maintenance::Maintenance(Maintenance&&) noexcept = default;
Maintenance& Maintenance::operator=(Maintenance&&) noexcept = default;
Maintenance::~Maintenance() = default;

bool Maintenance::step(Table& table, Call& call) {
  return state_for(table).step(table, call) != Outcome::idle;
}

void Maintenance::finish(Table& table, Call& call) {
  State& state = state_for(table);
  for (Slot& slot : state.slots) slot.look_at_once();
  for (int lost = 0; lost < most_races_lost;) {
    const Outcome outcome = state.step(table, call);
    if (outcome == Outcome::idle) return;
    if (outcome == Outcome::lost) ++lost;
  }
}

Maintenance::State& Maintenance::state_for(const Table& table) {
  if (!state_ || state_->table_uuid != table.metadata().uuid) {
    state_ = std::make_unique<State>();
    state_->table_uuid = table.metadata().uuid;
  }
  return *state_;
}

}  // namespace streammill::lake
