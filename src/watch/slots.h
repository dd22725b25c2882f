#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "watch/refusal.h"
#include "watch/stream.h"

namespace streammill::watch {

/// A stream that is running or paused, and the people that keep it so.
struct Slot {
  std::shared_ptr<Stream> stream;
  /// No other slot has had it.
  std::uint64_t serial = 0;
  State state = State::paused;
  bool pinned = false;
  std::string started_by;
  TimePoint started_at;
  TimePoint confirmed_at;
  /// When the time limit paused it.
  std::optional<TimePoint> expired_at;
  TimePoint seen_at;
  std::int64_t check_ins = 0;
  std::map<std::string, TimePoint> viewers;
  /// Viewers whose query is under way. They count as checked in, however long that takes.
  std::multiset<std::string> waiting;
};

/// The rules of who may consume, and for how long. Nothing here waits. Not thread-safe.
class Slots {
 public:
  Limits limits;

  /// Pauses and drops what time has passed by.
  void settle(TimePoint now);

  /// Null if it is cold.
  Slot* find(const StreamId& id);
  [[nodiscard]] std::vector<StreamId> ids() const;

  /// The paused streams that must go cold for all of `wanted` to have slots. Throws NoSlot.
  /// Pins count against nobody, so they give no `person`.
  [[nodiscard]] std::vector<StreamId> room_for(std::span<const StreamId> wanted,
                                               const std::optional<std::string>& person) const;
  Slot& take(const StreamId& id, std::shared_ptr<Stream> stream, const std::string& person,
             TimePoint now);
  bool drop(const StreamId& id);

  /// These resume it, unless it waits for a confirmation that they do not give.
  static void check_in(Slot& slot, const std::string& viewer, TimePoint now);
  static void confirm(Slot& slot, TimePoint now);

  /// Without the window's facts.
  [[nodiscard]] Status status(const StreamId& id) const;

  /// Those dropped since the last call. Their threads end with them, so let go outside any lock.
  std::vector<std::shared_ptr<Stream>> take_dropped() { return std::exchange(dropped_, {}); }

 private:
  /// Returns whether it is cold.
  bool settle(Slot& slot, TimePoint now) const;

  std::map<StreamId, Slot> slots_;
  std::uint64_t serials_ = 0;
  std::vector<std::shared_ptr<Stream>> dropped_;
};

}  // namespace streammill::watch
