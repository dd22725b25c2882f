#include "lake/parquet_parts.h"

#include <algorithm>

#include "base/text.h"

namespace streammill::lake {

std::shared_ptr<parquet::FileMetaData> FetchedParts::footer(std::int64_t tail_bytes, Call& call) {
  constexpr std::int64_t trailer_size = 8;
  const std::int64_t tail = std::min(tail_bytes, size_);
  fetch({.offset = size_ - tail, .size = tail}, call);
  const Buffer trailer = fetch({.offset = size_ - trailer_size, .size = trailer_size}, call);
  WireReader in{std::string_view(*trailer)};
  auto length = in.fixed<std::uint32_t>();
  if (in.rest() != "PAR1") throw Malformed("it is cut short, encrypted, or not Parquet");
  const Buffer bytes = fetch({.offset = size_ - trailer_size - length, .size = length}, call);
  return parquet::FileMetaData::Make(bytes->data(), &length);
}

FetchedParts::Buffer FetchedParts::fetch(ByteRange range, Call& call) {
  if (Buffer known = find(range)) return known;
  if (range.offset < 0 || range.size < 0 || range.offset > size_ - range.size) {
    throw Malformed("it is cut short, or not Parquet");
  }
  Buffer bytes = store_->read(
      path_, range.size == size_ ? std::nullopt : std::optional<ByteRange>(range), call);
  if (bytes->size() != range.size) throw Malformed("its size is not what the table says");
  parts_.emplace_back(range.offset, bytes);
  return bytes;
}

arrow::Result<FetchedParts::Buffer> FetchedParts::ReadAt(std::int64_t position, std::int64_t size) {
  if (Buffer known = find({.offset = position, .size = size})) return known;
  return arrow::Status::Invalid("a column lies outside its row group");
}

FetchedParts::Buffer FetchedParts::find(ByteRange range) const {
  for (const auto& [offset, bytes] : parts_) {
    if (range.size >= 0 && range.offset >= offset &&
        range.offset - offset <= bytes->size() - range.size) {
      return arrow::SliceBuffer(bytes, range.offset - offset, range.size);
    }
  }
  return nullptr;
}

Error unreadable_file(std::string_view path, std::string_view reason) {
  return {ErrorCode::unsupported_table,
          fmt("cannot read the file {}: {}. Restore or rewrite it, or read an earlier version of "
              "the table.",
              printable(path), printable(trim(reason)))};
}

}  // namespace streammill::lake
