#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "broker/follower.h"
#include "land/spec.h"

namespace streammill::land {

/// The messages of one commit.
struct Batch {
  MessageBatch held;
  /// After the last of them.
  Bookmark end;

  [[nodiscard]] std::span<const Message> messages() const { return held.messages; }
};

/// Holds fetched messages until a rollover threshold cuts them into a batch. It is only a cache:
/// whatever it loses is fetched again. Does no I/O, and never sleeps.
class Stage {
 public:
  Stage(Rollover rollover, Bookmark start);

  /// All that one poll of `follower` gave, which may be nothing.
  void add(std::span<const Delivery> deliveries, const Follower& follower, TimePoint now);

  /// Cuts what has been added into a batch, even one without messages.
  void cut(TimePoint now);

  /// The oldest batch that has been cut or is now old enough to be, or null.
  Batch* due(TimePoint now);
  void pop() { cut_.pop_front(); }

  [[nodiscard]] std::int64_t messages() const;
  /// By the broker's time.
  [[nodiscard]] std::optional<TimePoint> oldest() const;
  /// After everything that has been added.
  [[nodiscard]] const Bookmark& end() const { return open_.end; }

 private:
  void add(const Delivery& delivery, const Follower& follower, TimePoint now);

  Rollover rollover_;
  std::deque<Batch> cut_;
  Batch open_;
  std::size_t open_bytes_ = 0;
  std::optional<TimePoint> opened_;
  /// Set from a cut until the next poll, whose messages may have been waiting since.
  std::optional<TimePoint> last_cut_;
};

}  // namespace streammill::land
