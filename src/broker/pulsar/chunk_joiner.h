#pragma once

#include <map>
#include <optional>
#include <string>

#include "broker/pulsar/explorer.h"

namespace streammill::pulsar {

/// Puts together the messages of one partition that were sent in chunks. Such a message has the
/// offset of its last chunk, and other producers' entries may lie among the earlier ones.
class ChunkJoiner {
 public:
  explicit ChunkJoiner(PartitionId partition) : partition_(partition) {}

  /// The message's payload, if this chunk completes it. Chunks from before the range are fetched.
  /// A message whose first chunks retention has removed counts as removed.
  std::optional<std::string> add(const Entry& chunk, Explorer& explorer, Call& call);

  void clear() { begun_.clear(); }

 private:
  struct Begun {
    std::int64_t chunks = 0;
    std::string payload;
  };

  void append(Begun& message, const Entry& chunk) const;
  Begun fetch_all_up_to(const Entry& last, Explorer& explorer, Call& call) const;

  PartitionId partition_;
  std::map<std::string, Begun> begun_;
};

}  // namespace streammill::pulsar
