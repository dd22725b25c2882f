#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/call.h"
#include "broker/kafka/admin_request.h"
#include "message/position.h"

namespace streammill::kafka {

Position to_position(std::int64_t offset);
std::int64_t to_offset(const Position& position);

struct OffsetQuery {
  PartitionId partition = 0;
  /// Milliseconds since 1970, or one of RD_KAFKA_OFFSET_SPEC_*.
  std::int64_t time = 0;
};

/// One ListOffsets request, of many partitions.
class OffsetLookup {
 public:
  /// Sends it. Each partition may be asked once.
  OffsetLookup(Connection& connection, std::string topic, std::vector<OffsetQuery> queries,
               rd_kafka_IsolationLevel_t isolation = RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED);

  /// An offset for each query, negative where no message is that late.
  std::vector<std::int64_t> await(Call& call);

 private:
  Connection* connection_;
  std::string topic_;
  std::vector<OffsetQuery> queries_;
  AdminRequest request_;
};

/// The offsets that a partition holds: from `first` up to but not including `end`, which an open
/// transaction holds back.
struct OffsetSpan {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// Asks for the spans of some partitions on construction, in one round trip.
class SpanLookup {
 public:
  SpanLookup(Connection& connection, const std::string& topic, std::vector<PartitionId> partitions);

  std::vector<OffsetSpan> await(Call& call);

 private:
  std::string topic_;
  std::vector<PartitionId> partitions_;
  OffsetLookup earliest_;
  OffsetLookup latest_;
};

}  // namespace streammill::kafka
