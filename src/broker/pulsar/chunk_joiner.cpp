#include "broker/pulsar/chunk_joiner.h"

#include <array>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"

namespace streammill::pulsar {

std::optional<std::string> ChunkJoiner::add(const Entry& chunk, Explorer& explorer, Call& call) {
  // A producer that dies leaves its message unfinished for ever. Forgetting one costs only a fetch.
  constexpr std::size_t most_begun = 8;
  const std::string uuid(chunk.uuid);
  if (begun_.size() >= most_begun && !begun_.contains(uuid)) begun_.erase(begun_.begin());
  append(begun_[uuid], chunk);
  if (chunk.chunk + 1 < chunk.chunks) return std::nullopt;
  Begun message = std::move(begun_.extract(uuid).mapped());
  if (message.chunks < chunk.chunks) message = fetch_all_up_to(chunk, explorer, call);
  if (message.chunks < chunk.chunks) return std::nullopt;
  return std::move(message.payload);
}

/// A producer that reconnects may send a chunk twice. One that restarts under its old name may give
/// another message the same uuid, which is only that name and a sequence id.
void ChunkJoiner::append(Begun& message, const Entry& chunk) const {
  if (chunk.chunk == 0) message = {};
  if (chunk.chunk != message.chunks) return;
  chunk.verify(partition_);
  if (message.payload.size() + chunk.payload.size() > max_message_bytes) {
    refuse_entry(chunk.place, partition_,
                 fmt("is part of a message over the limit of {}", format_bytes(max_message_bytes)));
  }
  message.payload.append(chunk.payload);
  ++message.chunks;
}

ChunkJoiner::Begun ChunkJoiner::fetch_all_up_to(const Entry& last, Explorer& explorer,
                                                Call& call) const {
  constexpr std::int64_t furthest = 1'000'000;
  for (std::int64_t entries = last.chunks - 1; entries <= furthest; entries *= 4) {
    const std::array step{
        StepBack{.partition = partition_, .before = last.place, .entries = entries}};
    const Stepped start = explorer.step_back(step, call).front();
    const std::array range{PartitionRange{partition_, start.place, last.place}};
    Begun message;
    explorer.read(
        range,
        [&](std::size_t, const Entry& entry) {
          if (entry.is_chunk() && entry.uuid == last.uuid) append(message, entry);
        },
        call);
    append(message, last);
    if (message.chunks == last.chunks) return message;
    if (message.chunks > 0) break;
    if (start.is_earliest || start.place == Place{}) return {};
  }
  refuse_entry(last.place, partition_, "ends a message whose other chunks are missing");
}

}  // namespace streammill::pulsar
