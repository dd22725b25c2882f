#include "broker/pulsar/compression.h"

#include <arrow/result.h>
#include <arrow/util/compression.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/text.h"
#include "message/message.h"

namespace streammill::pulsar {
namespace {

const std::uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

bool unpack_with(arrow::Compression::type type, std::string_view packed, std::string& plain) {
  const auto codec = arrow::util::Codec::Create(type);
  if (!codec.ok()) return false;
  const auto size = (*codec)->Decompress(std::ssize(packed), bytes_of(packed), std::ssize(plain),
                                         reinterpret_cast<std::uint8_t*>(plain.data()));
  return size.ok() && *size == std::ssize(plain);
}

/// Java's client flushes its stream and never ends it, which Arrow's codec would refuse.
bool inflate_open_ended(std::string_view packed, std::string& plain) {
  z_stream stream{.next_in = const_cast<std::uint8_t*>(bytes_of(packed)),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<std::uint8_t*>(plain.data()),
                  .avail_out = static_cast<uInt>(plain.size())};
  if (inflateInit(&stream) != Z_OK) return false;
  const int code = inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  return (code == Z_OK || code == Z_STREAM_END) && stream.avail_out == 0;
}

}  // namespace

std::optional<std::string> decompress(std::int64_t type, std::string_view packed, std::size_t size,
                                      std::string& plain) {
  if (size > max_message_bytes) {
    return fmt("holds {}, over the limit of {}", format_bytes(size),
               format_bytes(max_message_bytes));
  }
  plain.resize(size);
  const bool done = size == 0 ||
                    (type == 1 && unpack_with(arrow::Compression::LZ4, packed, plain)) ||
                    (type == 2 && inflate_open_ended(packed, plain)) ||
                    (type == 3 && unpack_with(arrow::Compression::ZSTD, packed, plain)) ||
                    (type == 4 && unpack_with(arrow::Compression::SNAPPY, packed, plain));
  if (done) return std::nullopt;
  return "will not decompress";
}

}  // namespace streammill::pulsar
