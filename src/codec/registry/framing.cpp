#include "codec/registry/framing.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/hex.h"
#include "base/text.h"
#include "base/wire.h"

namespace streammill {
namespace {

using Kind = SchemaId::Kind;

constexpr char number_magic = 0;
constexpr char guid_magic = 1;
constexpr char glue_magic = 3;
constexpr char glue_plain = 0;
constexpr char glue_zlib = 5;

/// Arrow counts a column's bytes in 31 bits.
constexpr std::size_t most_inflated_in_all = gibibyte;
constexpr std::int64_t deepest_path = 100;

std::size_t size_of(Kind kind) { return kind == Kind::confluent_number ? 4 : 16; }

std::optional<Frame> frame_at(Kind kind, std::string_view bytes) {
  if (bytes.size() < size_of(kind)) return std::nullopt;
  Frame frame{.id = {.kind = kind}, .body = bytes.substr(size_of(kind))};
  bytes.copy(frame.id.bytes.data(), size_of(kind));
  return frame;
}

}  // namespace

SchemaId SchemaId::of_number(std::uint32_t number) {
  SchemaId id;
  for (unsigned i = 0; i < 4; ++i) id.bytes.at(i) = static_cast<char>(number >> (24 - (8 * i)));
  return id;
}

std::optional<SchemaId> SchemaId::of_glue(std::string_view uuid) {
  std::string digits(uuid);
  std::erase(digits, '-');
  SchemaId id{.kind = Kind::glue};
  const std::optional<std::string> bytes = from_hex(digits);
  if (!bytes || bytes->size() != id.bytes.size()) return std::nullopt;
  std::ranges::copy(*bytes, id.bytes.begin());
  return id;
}

std::uint32_t SchemaId::number() const {
  std::uint32_t value = 0;
  for (const char byte : std::span(bytes).first(4)) {
    value = (value << 8U) | static_cast<std::uint8_t>(byte);
  }
  return value;
}

std::string SchemaId::text() const {
  if (kind == Kind::confluent_number) return std::to_string(number());
  return uuid_text({bytes.data(), bytes.size()});
}

bool SchemaId::is_likely() const {
  return kind != Kind::confluent_number || (bytes.front() == 0 && number() > 0);
}

std::optional<Frame> frame_of_prefix(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes[0] == number_magic) return frame_at(Kind::confluent_number, bytes.substr(1));
  if (bytes[0] == guid_magic) return frame_at(Kind::confluent_guid, bytes.substr(1));
  if (bytes[0] != glue_magic || (bytes[1] != glue_plain && bytes[1] != glue_zlib)) {
    return std::nullopt;
  }
  std::optional<Frame> frame = frame_at(Kind::glue, bytes.substr(2));
  if (frame) frame->compressed = bytes[1] == glue_zlib;
  return frame;
}

std::optional<Frame> frame_of(const Message& message, Role role, std::string_view bytes) {
  std::optional<Frame> frame;
  message.for_each_header([&](const Header& header) {
    if (header.name == schema_id_header(role)) frame = frame_of_prefix(header.value.value_or(""));
  });
  if (!frame || frame->id.kind == Kind::glue) return frame_of_prefix(bytes);
  frame->header_rest = std::exchange(frame->body, bytes);
  return frame;
}

Unframer::Opened Unframer::open(const Frame& frame, bool is_protobuf) {
  constexpr std::string_view bad_index = "the index of its Protobuf message is corrupt";
  std::string_view payload = frame.body;
  if (frame.compressed) {
    if (const std::string_view fault = inflate(payload); !fault.empty()) return {.fault = fault};
    const std::size_t size = inflated_.size();
    inflated_.fill(Message::padding, 0);
    payload = inflated_.view().substr(0, size);
  }
  if (!is_protobuf) return {.payload = payload};
  WireReader in(frame.header_rest.value_or(payload));
  try {
    if (frame.id.kind == Kind::glue) {
      indexes_.assign(1, static_cast<std::int64_t>(in.varint()));
    } else if (frame.header_rest && in.left() == 0) {
      indexes_.assign(1, 0);
    } else {
      read_path(in);
    }
  } catch (const Malformed&) {
    return {.fault = bad_index};
  }
  if (std::ranges::min(indexes_) < 0) return {.fault = bad_index};
  return {.payload = frame.header_rest ? payload : in.rest(), .indexes = indexes_};
}

void Unframer::read_path(WireReader& in) {
  const std::int64_t count = from_zigzag(in.varint());
  if (count < 0 || count > deepest_path) throw Malformed("its count is out of range");
  // A count of none is short for the first message.
  indexes_.assign(count == 0 ? 1 : 0, 0);
  for (std::int64_t left = count; left > 0; --left) indexes_.push_back(from_zigzag(in.varint()));
}

std::string_view Unframer::inflate(std::string_view compressed) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(std::to_address(compressed.begin()));
  stream.avail_in = static_cast<uInt>(compressed.size());
  inflated_.truncate(0);
  int status = Z_OK;
  while (status == Z_OK && inflated_.size() <= max_message_bytes) {
    const std::size_t step = std::min(std::max(inflated_.size(), 4 * kibibyte),
                                      max_message_bytes + 1 - inflated_.size());
    stream.next_out = reinterpret_cast<Bytef*>(inflated_.extend(step));
    stream.avail_out = static_cast<uInt>(step);
    status = ::inflate(&stream, Z_NO_FLUSH);
    inflated_.truncate(inflated_.size() - stream.avail_out);
  }
  inflated_in_all_ += inflated_.size();
  if (inflated_in_all_ > most_inflated_in_all) {
    throw Error(ErrorCode::limit_exceeded,
                fmt("a few megabytes of compressed messages inflate to more than the limit of {}. "
                    "Read fewer at a time, or with format 'bytes'.",
                    format_bytes(most_inflated_in_all)));
  }
  if (inflated_.size() > max_message_bytes) return "it inflates to more than a message may hold";
  return status == Z_STREAM_END && stream.avail_in == 0 ? ""
                                                        : "its zlib data is corrupt or cut short";
}

std::string frame_prefix(const SchemaId& id, std::span<const std::int64_t> indexes) {
  Bytes prefix = Bytes::unlimited();
  if (id.kind == Kind::glue) {
    prefix.push(glue_magic);
    prefix.push(glue_plain);
  } else {
    prefix.push(id.kind == Kind::confluent_guid ? guid_magic : number_magic);
  }
  prefix.append({id.bytes.data(), size_of(id.kind)});
  if (indexes.size() == 1 && (id.kind == Kind::glue || indexes.front() == 0)) {
    append_varint(static_cast<std::uint64_t>(indexes.front()), prefix);
  } else if (!indexes.empty()) {
    append_varint(to_zigzag(std::ssize(indexes)), prefix);
    for (const std::int64_t index : indexes) append_varint(to_zigzag(index), prefix);
  }
  return std::string(prefix.view());
}

}  // namespace streammill
