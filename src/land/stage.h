#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "broker/follower.h"
#include "land/changes.h"
#include "land/spec.h"

namespace streammill::land {

/// The messages of one commit.
struct Batch {
  /// A message that should land together with another, and so may have to wait.
  struct Half {
    std::size_t place = 0;
    /// Where to read it again from. Nothing for the partition's earliest message.
    std::optional<Position> before;
    TimePoint staged;
  };

  MessageBatch held;
  /// After the last of them.
  Bookmark end;
  /// Ascending.
  std::vector<Half> halves;

  [[nodiscard]] std::span<const Message> messages() const { return held.messages; }
};

/// Holds fetched messages until a rollover threshold cuts them into a batch. It is only a cache:
/// whatever it loses is fetched again. Does no I/O, and never sleeps.
class Stage {
 public:
  using HalfTest = bool (*)(const Message&);

  /// `is_half` is null where there are none.
  Stage(Rollover rollover, Bookmark start, HalfTest is_half = nullptr);

  /// All that one poll of `follower` gave, which may be nothing.
  void add(std::span<const Delivery> deliveries, const Follower& follower, TimePoint now);

  /// Cuts what has been added into a batch, even one without messages.
  void cut(TimePoint now);

  /// The oldest batch that has been cut or is now old enough to be, or null.
  Batch* due(TimePoint now);
  void pop() { cut_.pop_front(); }
  /// Whether no other batch has been cut after the one that is due.
  [[nodiscard]] bool has_cut_one() const { return cut_.size() == 1; }

  /// Moves the halves at these places in the batch that is due, and all that follows them in their
  /// partitions, to the next batch. Does nothing, and returns false, if that is over `most_bytes`.
  bool put_off(std::span<const MessageNumber> places, std::size_t most_bytes);

  [[nodiscard]] std::int64_t messages() const;
  /// By the broker's time.
  [[nodiscard]] std::optional<TimePoint> oldest() const;
  /// After everything that has been added.
  [[nodiscard]] const Bookmark& end() const { return open_.end; }

 private:
  void add(const Delivery& delivery, const Follower& follower, TimePoint now);

  Rollover rollover_;
  HalfTest is_half_;
  std::deque<Batch> cut_;
  Batch open_;
  std::size_t open_bytes_ = 0;
  std::optional<TimePoint> opened_;
  /// Set from a cut until the next poll, whose messages may have been waiting since.
  std::optional<TimePoint> last_cut_;
};

}  // namespace streammill::land
