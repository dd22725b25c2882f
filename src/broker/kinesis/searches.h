#pragma once

#include <cstdint>
#include <optional>

#include "broker/kinesis/api.h"
#include "broker/kinesis/place.h"

namespace streammill::kinesis {

/// Finds places in one shard, which Kinesis can only be asked for by time or sequence number.
struct ShardSearch {
  /// After every record that was there when the stream was looked up.
  Place end(Call& call) const;

  /// The first row from `from` up to `to`.
  std::optional<Place> first(const Place& from, const Place& to, Call& call) const;

  /// About that many rows before `before`, or `floor` if there are fewer since that.
  Place tail(std::int64_t rows, Place before, const Place& floor, Call& call) const;

  Api* api;
  const Stream* stream;
  const Shard* shard;
};

}  // namespace streammill::kinesis
