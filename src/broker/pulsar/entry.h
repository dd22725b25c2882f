#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/pulsar/place.h"
#include "message/batch.h"

namespace streammill::pulsar {

/// What a ledger stores as one: a message, a batch of them, or a chunk of a large one.
struct Entry {
  /// Reads the metadata only, and leaves any complaint about it to verify().
  Entry(Place its_place, std::string bytes);

  /// Throws unless it matches its checksum and has metadata.
  void verify(PartitionId partition) const;

  [[nodiscard]] std::int64_t messages() const { return batch_size.value_or(1); }
  [[nodiscard]] bool is_chunk() const { return chunks > 1 && !batch_size; }

  Place place;
  /// Owns what the views show.
  std::shared_ptr<const std::string> stored;
  std::string_view metadata;
  std::string_view payload;
  std::int64_t publish_time = 0;
  std::optional<std::int64_t> batch_size;
  bool malformed = false;
  bool encrypted = false;
  std::int64_t compression = 0;
  std::uint32_t uncompressed_size = 0;
  /// The chunks of one message share their uuid.
  std::string_view uuid;
  std::int64_t chunk = 0;
  std::int64_t chunks = 0;
};

/// `problem` is as in "is malformed".
[[noreturn]] void refuse_entry(Place place, PartitionId partition, std::string_view problem);

/// Turns one partition's entries into messages.
class Unpacker {
 public:
  explicit Unpacker(PartitionId partition) : partition_(partition) {}

  /// Appends the entry's messages that lie from `from` up to `to`.
  void unpack(const Entry& entry, Place from, Place to, BatchBuilder& batch);

 private:
  struct Tags;
  struct Described {
    MessageFields fields;
    bool null_value = false;
    std::uint64_t value_size = 0;
    bool compacted_out = false;
  };

  void unpack_plain(const Entry& entry, std::string_view payload, Place from, Place to,
                    BatchBuilder& batch);
  Described describe(std::string_view metadata, const Tags& tags);
  void append(Described& message, const Entry& entry, std::string_view value,
              BatchBuilder& batch) const;

  PartitionId partition_;
  std::vector<Header> headers_;
  std::string key_;
  std::string id_;
};

/// CRC-32C, which an entry carries of its metadata and payload.
std::uint32_t checksum(std::string_view bytes);

constexpr std::string_view checksum_magic = "\x0e\x01";

}  // namespace streammill::pulsar
