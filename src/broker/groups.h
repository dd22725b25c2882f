#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "message/position.h"

namespace streammill {

/// Where one group stands in one partition.
struct GroupLag {
  std::string group;
  std::string state;
  std::int32_t members = 0;
  PartitionId partition = 0;
  /// Spelled as `_sm_offset` is. Each of these is empty where the broker cannot tell.
  std::optional<std::string> committed_offset;
  std::optional<std::string> end_offset;
  /// Offsets between the two, which may be more than the messages there.
  std::optional<std::int64_t> lag;
};

/// Named positions that a broker keeps for its readers. Only commit() creates a group, and nothing
/// here stays a member of one. Thread-safe.
class Groups {
 public:
  Groups() = default;
  Groups(const Groups&) = delete;
  Groups& operator=(const Groups&) = delete;
  Groups(Groups&&) = delete;
  Groups& operator=(Groups&&) = delete;
  virtual ~Groups() = default;

  /// Only the partitions that have one. Throws group_in_use if the group has live members.
  virtual Positions positions(const std::string& topic, const std::string& group, Call& call) = 0;

  /// Throws group_in_use if the group has live members.
  virtual void commit(const std::string& topic, const std::string& group,
                      const Positions& positions, Call& call) = 0;

  /// Of every group that has a position in the topic, by group and partition.
  virtual std::vector<GroupLag> lags(const std::string& topic, Call& call) = 0;
};

}  // namespace streammill
