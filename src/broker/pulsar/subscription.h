#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "broker/pulsar/admin.h"
#include "broker/pulsar/explorer.h"

namespace streammill::pulsar {

using Places = std::map<PartitionId, Place>;

/// A durable subscription's cursors, for the length of one call. It joins them as their only
/// consumer, which the broker refuses while they have others: then it throws group_in_use.
class Subscription {
 public:
  Subscription(Session& session, Admin& admin, Topic topic, std::string name, Call& call);

  /// Of the partitions that have a cursor. Creates none.
  Places places();

  /// Creates the cursors that are missing.
  void move_to(const Places& wanted);

 private:
  /// The first entry that a cursor has not wholly acknowledged.
  struct Pending {
    /// With the index of its first unacknowledged message.
    Place place;
    std::int64_t messages = 0;
  };
  struct Cursor {
    Place mark;
    std::optional<Pending> pending;
  };
  struct Batch {
    /// 0 if it is gone.
    std::int64_t messages = 0;
    /// The broker keeps which of a batch's messages are acknowledged, as it does by default
    /// from 4.1.
    bool is_divisible = false;
  };

  std::vector<PartitionId> with_cursors(const std::vector<PartitionId>& partitions);
  Handles join(const std::vector<PartitionId>& partitions);
  void refuse_if_busy(const Reply& reply) const;
  std::vector<Cursor> inspect(const Handles& consumers);
  std::vector<Batch> batches_at(const Places& places);
  Places current_places();
  void apply_notes(const Places& batches, Places& places);
  std::vector<SubscriptionStats> stats_of(PartitionId partition);
  void require_notes(PartitionId partition);
  void move(Places wanted);
  void advance_or_seek(const Places& wanted, const Places& current);
  void acknowledge(const Places& places);
  void seek(const Places& places);
  void divide(const Places& places, const std::map<PartitionId, std::int64_t>& batch_sizes);
  void await_notes(const Places& places);
  void refuse_as_not_kept() const;

  Session* session_;
  Admin* admin_;
  Topic topic_;
  std::string name_;
  Call* call_;
  std::string action_;
};

}  // namespace streammill::pulsar
