#include "avro/container.h"

#include <arrow/util/compression.h>
#include <zlib.h>

#include <algorithm>
#include <random>

#include "avro/binary.h"
#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/text.h"

namespace streammill::avro {
namespace {

using arrow::util::Codec;

constexpr std::string_view magic = "Obj\1";
constexpr std::size_t marker_size = 16;
constexpr std::size_t max_block_bytes = 256 * mebibyte;
/// Less is not worth the time to compress.
constexpr std::size_t min_packed_bytes = 4 * kibibyte;

const std::uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(std::to_address(text.begin()));
}

std::uint8_t* room_in(std::string& text) { return reinterpret_cast<std::uint8_t*>(text.data()); }

std::unique_ptr<Codec> deflate_codec() {
  arrow::util::GZipCodecOptions options;
  options.compression_level = 1;
  options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  return unwrap(Codec::Create(arrow::Compression::GZIP, options));
}

[[noreturn]] void fail_to_unpack() { throw Malformed("a block will not decompress"); }

void require_block_size(std::uint64_t size) {
  if (size <= max_block_bytes) return;
  throw Malformed(fmt("a block is over the limit of {}", format_bytes(max_block_bytes)));
}

std::string unpack_stream(Codec& codec, std::string_view packed) {
  const auto stream = unwrap(codec.MakeDecompressor());
  std::string plain;
  std::size_t size = 0;
  while (!stream->IsFinished()) {
    require_block_size(size);
    if (size == plain.size()) {
      plain.resize(std::min(2 * (size + packed.size() + kibibyte), max_block_bytes + 1));
    }
    const auto step =
        stream->Decompress(std::ssize(packed), bytes_of(packed),
                           static_cast<std::int64_t>(plain.size() - size), room_in(plain) + size);
    if (!step.ok()) fail_to_unpack();
    if (step->bytes_read == 0 && step->bytes_written == 0 && !stream->IsFinished())
      fail_to_unpack();
    packed.remove_prefix(static_cast<std::size_t>(step->bytes_read));
    size += static_cast<std::size_t>(step->bytes_written);
  }
  plain.resize(size);
  return plain;
}

std::string unpack_snappy(std::string_view block) {
  if (block.size() <= 4) fail_to_unpack();
  const std::string_view packed = block.substr(0, block.size() - 4);
  const std::uint64_t size = WireReader(packed).varint();
  require_block_size(size);
  // Snappy's best is 64 bytes from 3.
  if (size > 32 * packed.size()) fail_to_unpack();
  std::string plain(size, '\0');
  const auto codec = unwrap(Codec::Create(arrow::Compression::SNAPPY));
  if (!codec->Decompress(std::ssize(packed), bytes_of(packed), std::ssize(plain), room_in(plain))
           .ok()) {
    fail_to_unpack();
  }
  const auto stated = WireReader(block.substr(packed.size())).fixed<std::uint32_t>();
  if (crc32_z(0, bytes_of(plain), plain.size()) != __builtin_bswap32(stated)) {
    throw Malformed("a block fails its checksum");
  }
  return plain;
}

std::string unpack(std::string_view codec, std::string_view block) {
  if (codec == "null") return std::string(block);
  if (codec == "deflate") return unpack_stream(*deflate_codec(), block);
  if (codec == "snappy") return unpack_snappy(block);
  if (codec == "zstandard") {
    return unpack_stream(*unwrap(Codec::Create(arrow::Compression::ZSTD)), block);
  }
  throw Malformed(
      fmt("it is compressed with {}, not with deflate, snappy or zstandard", in_quotes(codec)));
}

std::string deflated(std::string_view plain) {
  const auto codec = deflate_codec();
  std::string packed(
      static_cast<std::size_t>(codec->MaxCompressedLen(std::ssize(plain), bytes_of(plain))), '\0');
  packed.resize(static_cast<std::size_t>(unwrap(
      codec->Compress(std::ssize(plain), bytes_of(plain), std::ssize(packed), room_in(packed)))));
  return packed;
}

FileMetadata read_header(WireReader& in) {
  if (!in.rest().starts_with(magic)) throw Malformed("it is not an Avro file");
  in.take(magic.size());
  FileMetadata metadata;
  read_blocks(in, [&] {
    const std::string key(read_bytes(in));
    metadata[key] = read_bytes(in);
  });
  metadata.try_emplace("avro.codec", "null");
  return metadata;
}

Schema schema_in(const FileMetadata& metadata) {
  const auto text = metadata.find("avro.schema");
  if (text == metadata.end()) throw Malformed("it has no schema");
  try {
    return Schema(text->second);
  } catch (const Error& error) {
    std::string reason = error.what();
    if (reason.ends_with('.')) reason.pop_back();
    throw Malformed(reason);
  }
}

}  // namespace

ContainerReader::ContainerReader(std::string_view file)
    : in_(file),
      metadata_(read_header(in_)),
      schema_(schema_in(metadata_)),
      marker_(in_.take(marker_size)) {}

void ContainerReader::for_each(const std::function<void(WireReader&)>& read_one) {
  constexpr std::uint64_t steps_a_byte = 64;
  steps_left_ = 64 * kibibyte;
  for (WireReader file = in_; file.left() > 0;) {
    const std::int64_t count = read_long(file);
    if (count < 0) fail_out_of_range("a block's count", count);
    const std::string_view packed = read_bytes(file);
    if (file.take(marker_size) != marker_) throw Malformed("a block lacks the file's marker");
    const std::string plain = unpack(metadata_.at("avro.codec"), packed);
    steps_left_ += steps_a_byte * plain.size();
    WireReader block(plain);
    for (std::int64_t i = 0; i < count; ++i) {
      take_step();
      read_one(block);
    }
    if (block.left() > 0) throw Malformed("a block has bytes after its last object");
  }
}

void ContainerReader::take_step() {
  if (steps_left_ == 0) throw Malformed("it has too many values that take no bytes");
  --steps_left_;
}

void ContainerReader::skip(const Type& type, WireReader& in, int depth) {
  take_step();
  if (depth == max_schema_depth) throw Malformed("a value is nested too deeply");
  switch (type.kind) {
    case Kind::null:
      break;
    case Kind::boolean:
    case Kind::int32:
    case Kind::int64:
    case Kind::enumeration:
      in.varint();
      break;
    case Kind::float32:
      in.take(sizeof(float));
      break;
    case Kind::float64:
      in.take(sizeof(double));
      break;
    case Kind::bytes:
    case Kind::string:
      read_bytes(in);
      break;
    case Kind::fixed:
      in.take(type.size);
      break;
    case Kind::record:
      for (const Field& field : type.fields) skip(*field.type, in, depth + 1);
      break;
    case Kind::array:
    case Kind::map:
      read_blocks(in, [&] {
        if (type.kind == Kind::map) read_bytes(in);
        skip(*type.items, in, depth + 1);
      });
      break;
    case Kind::choice:
      skip(*type.branches[read_index(in, type.branches.size(), "a union's branch")], in, depth + 1);
      break;
  }
}

std::string write_container(std::string_view schema, FileMetadata metadata, std::size_t count,
                            std::string_view objects) {
  const bool packs = objects.size() >= min_packed_bytes;
  metadata["avro.schema"] = schema;
  metadata["avro.codec"] = packs ? "deflate" : "null";
  Bytes out = Bytes::unlimited();
  out.append(magic);
  append_size(metadata.size(), out);
  for (const auto& [key, value] : metadata) {
    append_bytes(key, out);
    append_bytes(value, out);
  }
  append_size(0, out);
  std::random_device random;
  std::string marker;
  while (marker.size() < marker_size) marker += fmt("{:08x}", random());
  out.append(marker);
  if (count > 0) {
    append_size(count, out);
    append_bytes(packs ? std::string_view(deflated(objects)) : objects, out);
    out.append(marker);
  }
  return std::string(out.view());
}

std::string safe_name(std::string_view name) {
  const auto is_digit = [](char32_t c) { return c >= '0' && c <= '9'; };
  std::string safe = name.empty() || is_digit(static_cast<char32_t>(name.front())) ? "_" : "";
  while (!name.empty()) {
    const auto [c, size] = first_code_point(name);
    if (is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      safe += name.front();
    } else {
      safe += fmt("_x{:X}", static_cast<std::uint32_t>(c));
    }
    name.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return safe;
}

}  // namespace streammill::avro
