#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/pulsar/entry.h"
#include "broker/pulsar/handle.h"

namespace streammill::pulsar {

struct EntryRange {
  /// The partition's full name.
  std::string topic;
  Place from;
  /// Exclusive, and perhaps after_all.
  Place to;
  /// It is no loss if `from` is gone by the time that reading begins.
  bool from_earliest = false;
};

/// What a range gave since the last poll.
struct Arrival {
  int key = 0;
  /// The first and the last may reach beyond the range.
  std::vector<Entry> entries;
  Place next;
  /// The range is whole, and has been removed.
  bool done = false;
};

/// Reads ranges of entries through subscriptions that last no longer than they do. It outlasts a
/// broker's restart or its moving of a cursor, and throws offset_out_of_range rather than skip
/// what was removed.
class Feeds {
 public:
  /// `topic` is what errors call it.
  Feeds(Session& session, std::string_view topic);

  /// Does not block.
  void add(int key, EntryRange range);
  void remove(int key) { feeds_.erase(key); }
  [[nodiscard]] bool empty() const { return feeds_.empty(); }

  /// Waits until some range advances, or if `briefly`, about a Call::wait_slice at most.
  std::vector<Arrival> poll(bool briefly, Call& call);

 private:
  using Clock = std::chrono::steady_clock;

  struct Feed {
    /// What is left of it.
    EntryRange range;
    std::unique_ptr<Handle> consumer;
    /// Up to this entry, the consumer passed over nothing that was for it.
    Place checked = before_all;
    /// Where the previous consumer's cursor jumped to. Kept until this one gives an entry.
    Place doubted = before_all;
    bool advanced = false;
    bool unacknowledged = false;
    /// At the last check, the partition had nothing more.
    bool caught_up = false;
    Clock::time_point last_heard;
    /// How many more messages the broker may send. A batch can overdraw it.
    std::int64_t permits = 0;
    std::int64_t messages = 0;
    std::int64_t bytes = 0;

    [[nodiscard]] bool done() const { return range.from >= range.to; }
    [[nodiscard]] bool is_at_unchecked_jump() const;
  };

  void open_consumers(Call& call);
  void check_cursors(bool idle, Call& call);
  void heed(Feed& feed, const Reply& cursor, std::optional<Place> newest, Call& call);
  bool follow_cursor(Feed& feed, Place cursor, Call& call);
  void jump(Feed& feed, Place cursor, Call& call);
  Place mark_at(const Feed& feed, Place start, Call& call);
  std::vector<Arrival> collect();
  static void take_entries(Feed& feed, std::vector<Entry>& entries);
  void grant_permits(Feed& feed) const;

  Session* session_;
  std::string action_;
  std::map<int, Feed> feeds_;
};

}  // namespace streammill::pulsar
