#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "broker/pulsar/feeds.h"
#include "broker/pulsar/topics.h"

namespace streammill::pulsar {

struct Span {
  Place first;
  /// After the last message that can be delivered.
  Place end;
  /// How many messages the last entry holds.
  std::int64_t last_batch_size = 1;
};

struct PlaceIn {
  PartitionId partition = 0;
  Place place;
};

struct StepBack {
  PartitionId partition = 0;
  Place before;
  std::int64_t entries = 0;
  Place floor;
};

struct Stepped {
  Place place;
  /// It met the oldest ledger's start before the floor.
  bool is_earliest = false;
};

struct PartitionRange {
  PartitionId partition = 0;
  Place from;
  Place to;
};

/// Finds places in a topic without the admin API, by where the broker puts the cursors of passing
/// subscriptions. Each answer is in the order of its question.
class Explorer {
 public:
  /// Both must outlive it.
  Explorer(Session& session, const Topic& topic);

  std::vector<Span> spans(std::span<const PartitionId> partitions, Call& call);

  /// Just after the last entry that comes before each place. If there is none, where the oldest
  /// ledger begins.
  std::vector<Place> previous_ends(std::span<const PlaceIn> places, Call& call);

  std::vector<Stepped> step_back(std::span<const StepBack> steps, Call& call);

  /// By the broker's binary search, which takes publish times to rise.
  std::vector<Place> seek(std::span<const TimeQuery> queries, Call& call);

  /// Runs `visit` with the number of a range and each of its entries.
  void read(std::span<const PartitionRange> ranges,
            const std::function<void(std::size_t, const Entry&)>& visit, Call& call);

 private:
  std::vector<Reply> cursors_at(std::span<const PlaceIn> places, bool may_create, Call& call);
  void remove_cursors(std::span<const SubscribeOptions> options) noexcept;

  Session* session_;
  const Topic* topic_;
  std::string action_;
};

}  // namespace streammill::pulsar
