#include "codec/builders.h"

#include <arrow/array/array_base.h>
#include <arrow/array/data.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/arrow_status.h"
#include "base/bytes.h"

namespace streammill {

void Flags::set(std::size_t from, std::size_t to) {
  if (to - from < 8) {
    for (; from < to; ++from) set(from);
    return;
  }
  if (const std::size_t needed = (to + 7) / 8; needed > bits_.size()) {
    bits_.fill(needed - bits_.size(), 0);
  }
  arrow::bit_util::SetBitsTo(bits_.as<std::uint8_t>().data(), static_cast<std::int64_t>(from),
                             static_cast<std::int64_t>(to - from), true);
  count_ += to - from;
}

std::shared_ptr<arrow::Buffer> Flags::finish(std::size_t length, bool inverted) {
  bits_.fill(((length + 7) / 8) - bits_.size(), 0);
  if (inverted) {
    for (std::uint8_t& byte : bits_.as<std::uint8_t>()) byte = static_cast<std::uint8_t>(~byte);
  }
  return bits_.to_arrow();
}

void Offsets::pad_to(std::size_t length) {
  if (ends_.size() == 0) ends_.push(std::int32_t{0});
  const std::int32_t end = all().back();
  const std::size_t missing = length - this->length();
  ends_.extend(missing * sizeof end);
  std::ranges::fill(all().last(missing), end);
}

std::shared_ptr<arrow::Buffer> Offsets::finish(std::size_t length) {
  pad_to(length);
  shrink();
  return ends_.to_arrow();
}

void Strings::shrink() {
  offsets.shrink();
  bytes.shrink();
}

ArrayData Strings::finish(const DataType& type, std::size_t length, Flags nulls) {
  bytes.shrink();
  return make_array(type, length, std::move(nulls), {offsets.finish(length), bytes.to_arrow()});
}

void SparseStrings::pad_to(std::size_t length) {
  if (strings_.length() == length) return;
  nulls_.set(strings_.length(), length);
  strings_.offsets.pad_to(length);
}

ArrayData SparseStrings::finish(const DataType& type, std::size_t length) {
  if (empty()) return null_array(type, length);
  pad_to(length);
  return strings_.finish(type, length, std::move(nulls_));
}

ArrayData make_array(const DataType& type, std::size_t length, Flags nulls,
                     arrow::BufferVector buffers, std::vector<ArrayData> children) {
  const auto null_count = static_cast<std::int64_t>(nulls.count());
  buffers.insert(buffers.begin(), null_count > 0 ? nulls.finish(length, true) : nullptr);
  return arrow::ArrayData::Make(type, static_cast<std::int64_t>(length), std::move(buffers),
                                std::move(children), null_count);
}

ArrayData make_map(const DataType& type, std::size_t length, Flags nulls, Offsets offsets,
                   ArrayData keys, ArrayData values) {
  const std::int64_t count = keys->length;
  auto entries = arrow::ArrayData::Make(type->field(0)->type(), count, {nullptr},
                                        {std::move(keys), std::move(values)}, 0);
  return make_array(type, length, std::move(nulls), {offsets.finish(length)}, {std::move(entries)});
}

ArrayData null_array(const DataType& type, std::size_t length) {
  // Never written, so the system backs it all with one page.
  alignas(64) static std::array<std::uint8_t, 4 * mebibyte> zeros;
  constexpr std::size_t widest_value = 32;
  const auto count = static_cast<std::int64_t>(length);
  if ((length + 1) * widest_value > zeros.size() ||
      std::cmp_greater(type->byte_width(), widest_value) || type->id() == arrow::Type::DICTIONARY ||
      type->id() == arrow::Type::EXTENSION) {
    return unwrap(arrow::MakeArrayOfNull(type, count))->data();
  }
  if (type->id() == arrow::Type::NA) return arrow::ArrayData::Make(type, count, {nullptr}, count);
  arrow::BufferVector buffers;
  for (const auto& buffer : type->layout().buffers) {
    std::int64_t size = 0;
    if (buffer.kind == arrow::DataTypeLayout::BITMAP) size = (count + 7) / 8;
    if (buffer.kind == arrow::DataTypeLayout::FIXED_WIDTH) size = (count + 1) * buffer.byte_width;
    buffers.push_back(std::make_shared<arrow::Buffer>(zeros.data(), size));
  }
  std::vector<ArrayData> children;
  for (const auto& field : type->fields()) {
    children.push_back(null_array(field->type(), type->id() == arrow::Type::STRUCT ? length : 0));
  }
  return arrow::ArrayData::Make(type, count, std::move(buffers), std::move(children), count);
}

}  // namespace streammill
