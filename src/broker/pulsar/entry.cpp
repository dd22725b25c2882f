#include "broker/pulsar/entry.h"

#include <aws/checksums/crc.h>

#include <algorithm>
#include <utility>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"
#include "broker/pulsar/compression.h"
#include "broker/pulsar/wire.h"

namespace streammill::pulsar {
namespace {

Header parse_property(std::string_view bytes) {
  Header header{.value = ""};
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == 1) header.name = field.bytes;
    if (field.tag == 2) header.value = field.bytes;
  });
  return header;
}

void read_field(const Field& field, Entry& entry) {
  if (field.tag == 3) entry.publish_time = std::max(field.number, Message::no_timestamp);
  if (field.tag == 8) entry.compression = field.number;
  if (field.tag == 9) entry.uncompressed_size = static_cast<std::uint32_t>(field.number);
  if (field.tag == 11) entry.batch_size = std::max(static_cast<std::int32_t>(field.number), 0);
  if (field.tag == 13) entry.encrypted = true;
  if (field.tag == 26) entry.uuid = field.bytes;
  if (field.tag == 27) entry.chunks = static_cast<std::int32_t>(field.number);
  if (field.tag == 29) entry.chunk = static_cast<std::int32_t>(field.number);
}

}  // namespace

void refuse_entry(Place place, PartitionId partition, std::string_view problem) {
  throw Error(ErrorCode::broker,
              fmt("the entry at offset {} of partition {} {}. Read around it with offset, since, "
                  "until or partitions.",
                  place.text(), partition, problem));
}

std::uint32_t checksum(std::string_view bytes) {
  return aws_checksums_crc32c_ex(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(),
                                 0);
}

Entry::Entry(Place its_place, std::string bytes)
    : place(its_place),
      stored(std::make_shared<const std::string>(std::move(bytes))),
      payload(*stored) {
  try {
    if (payload.starts_with(checksum_magic)) take(payload, checksum_magic.size() + 4);
    metadata = take_sized(payload);
    for_each_field(metadata, [this](const Field& field) { read_field(field, *this); });
  } catch (const Malformed&) {
    malformed = true;
  }
}

void Entry::verify(PartitionId partition) const {
  if (malformed) refuse_entry(place, partition, "is malformed");
  std::string_view rest = *stored;
  if (take(rest, checksum_magic.size()) != checksum_magic) return;
  const std::uint64_t expected = take_big_endian(rest, 4);
  if (checksum(rest) != expected) refuse_entry(place, partition, "does not match its checksum");
}

/// MessageMetadata and SingleMessageMetadata say the same things under different tags.
struct Unpacker::Tags {
  std::uint64_t property = 0;
  std::uint64_t key = 0;
  std::uint64_t key_is_base64 = 0;
  std::uint64_t null_value = 0;
  std::uint64_t value_size = 0;
  std::uint64_t compacted_out = 0;
};

void Unpacker::unpack(const Entry& entry, Place from, Place to, BatchBuilder& batch) {
  if (entry.encrypted) {
    refuse_entry(entry.place, partition_, "is encrypted end to end, which streammill cannot read");
  }
  std::string inflated;
  if (entry.compression != 0) {
    const std::optional<std::string> problem =
        decompress(entry.compression, entry.payload, entry.uncompressed_size, inflated);
    if (problem) refuse_entry(entry.place, partition_, *problem);
  }
  try {
    unpack_plain(entry, entry.compression != 0 ? inflated : entry.payload, from, to, batch);
  } catch (const Malformed&) {
    refuse_entry(entry.place, partition_, "is malformed");
  }
}

void Unpacker::unpack_plain(const Entry& entry, std::string_view payload, Place from, Place to,
                            BatchBuilder& batch) {
  constexpr Tags alone{.property = 4, .key = 6, .key_is_base64 = 17, .null_value = 25};
  constexpr Tags batched{.property = 1,
                         .key = 2,
                         .key_is_base64 = 6,
                         .null_value = 9,
                         .value_size = 3,
                         .compacted_out = 4};
  id_ = entry.place.text();
  if (!entry.batch_size) {
    Described message = describe(entry.metadata, alone);
    if (entry.place >= from) append(message, entry, payload, batch);
    return;
  }
  const std::size_t prefix = id_.append(":").size();
  for (Place at = entry.place; at.index < *entry.batch_size && at < to; ++at.index) {
    Described message = describe(take_sized(payload), batched);
    const std::string_view value = take(payload, message.value_size);
    if (at < from || message.compacted_out) continue;
    id_.resize(prefix);
    id_ += std::to_string(at.index);
    append(message, entry, value, batch);
  }
}

Unpacker::Described Unpacker::describe(std::string_view metadata, const Tags& tags) {
  Described message;
  bool key_is_base64 = false;
  headers_.clear();
  for_each_field(metadata, [&](const Field& field) {
    if (field.tag == tags.property) headers_.push_back(parse_property(field.bytes));
    if (field.tag == tags.key) message.fields.key = field.bytes;
    if (field.tag == tags.key_is_base64) key_is_base64 = field.number != 0;
    if (field.tag == tags.null_value) message.null_value = field.number != 0;
    if (field.tag == tags.value_size) message.value_size = static_cast<std::uint64_t>(field.number);
    if (field.tag == tags.compacted_out) message.compacted_out = field.number != 0;
  });
  if (key_is_base64 && message.fields.key && from_base64(*message.fields.key, key_)) {
    message.fields.key = key_;
  }
  return message;
}

void Unpacker::append(Described& message, const Entry& entry, std::string_view value,
                      BatchBuilder& batch) const {
  MessageFields& fields = message.fields;
  fields.partition = partition_;
  fields.timestamp_ms = entry.publish_time;
  if (!message.null_value) fields.value = value;
  fields.headers = headers_;
  fields.id = id_;
  batch.append(fields);
}

}  // namespace streammill::pulsar
