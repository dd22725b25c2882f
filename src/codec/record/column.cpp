#include "codec/record/column.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "base/wire.h"
#include "codec/json/encoder.h"
#include "codec/record/decimal.h"

namespace streammill::record {
namespace {

/// From a byte each to a bit each, flipped if `inverted`. Missing bytes count as 0.
std::shared_ptr<arrow::Buffer> to_bitmap(Bytes& bytes, std::size_t length, bool inverted) {
  const std::size_t size = (length + 7) / 8;
  bytes.fill((size * 8) - bytes.size(), 0);
  Bytes bits(bytes.budget());
  bits.reserve(size);
  for (const std::uint64_t eight : bytes.as<std::uint64_t>()) {
    const auto gathered = static_cast<std::uint8_t>((eight * 0x0102040810204080) >> 56U);
    bits.push(inverted ? static_cast<std::uint8_t>(~gathered) : gathered);
  }
  return bits.to_arrow();
}

std::shared_ptr<arrow::Buffer> to_buffer(Bytes& bytes) {
  bytes.shrink();
  return bytes.to_arrow();
}

std::optional<Int128> rescaled(Int128 number, std::int64_t more_places) {
  constexpr Int128 largest = power_of_ten(37);
  for (; more_places > 0 && number != 0; --more_places) {
    if (number >= largest || number <= -largest) return std::nullopt;
    number *= 10;
  }
  for (; more_places < 0 && number != 0; ++more_places) {
    if (number % 10 != 0) return std::nullopt;
    number /= 10;
  }
  return number;
}

}  // namespace

Column::Column(const arrow::Field& field, const Budget& budget)
    : values_(budget),
      ends_(budget),
      nulls_(budget),
      holds_json_(holds_json_text(field)),
      type_(field.type()) {
  const arrow::Type::type id = type_->id();
  if (id == arrow::Type::STRUCT) {
    storage_ = Storage::structure;
  } else if (id == arrow::Type::LIST || id == arrow::Type::MAP) {
    storage_ = Storage::list;
  } else if (id == arrow::Type::STRING || id == arrow::Type::BINARY) {
    storage_ = Storage::bytes;
  } else if (id != arrow::Type::NA) {
    storage_ = Storage::fixed;
    width_ = static_cast<std::size_t>(std::max(type_->byte_width(), 1));
  }
  const auto& fields = id == arrow::Type::MAP ? type_->field(0)->type()->fields() : type_->fields();
  children_.reserve(fields.size());
  for (const auto& each : fields) children_.emplace_back(*each, budget);
}

void Column::check_utf8(std::string_view text) {
  if (!is_utf8(text)) throw Malformed("a string is not UTF-8");
}

void Column::fail_too_large() {
  throw Error(ErrorCode::limit_exceeded,
              "one field of a batch of messages decodes to more than the limit of 2 GiB. Read the "
              "values with format 'bytes'.");
}

void Column::put_decimal(std::size_t index, std::string_view twos_complement, std::int64_t scale) {
  if (storage_ == Storage::bytes) {
    const auto number = Decimal::of_twos_complement(twos_complement, scale);
    if (!number) {
      throw Malformed(fmt("a decimal has more than the limit of {} digits or places",
                          with_commas(Decimal::max_digits)));
    }
    put_written(index, [&](Bytes& out) { number->append_to(out); });
    return;
  }
  static constexpr auto bounds = [] {
    std::array<Int128, 39> powers{};
    for (std::size_t i = 0; i < powers.size(); ++i)
      powers.at(i) = power_of_ten(static_cast<int>(i));
    return powers;
  }();
  const auto& type = dynamic_cast<const arrow::Decimal128Type&>(*type_);
  const Int128 bound = bounds.at(static_cast<std::size_t>(type.precision()));
  auto number = from_twos_complement(twos_complement);
  if (number) number = rescaled(*number, type.scale() - scale);
  if (!number || *number >= bound || *number <= -bound) {
    throw Malformed(fmt("a decimal does not fit its precision of {} and scale of {}",
                        type.precision(), type.scale()));
  }
  put(index, *number);
}

void Column::resize(std::size_t length) {
  if (length < length_) {
    truncate(length);
    return;
  }
  const std::size_t missing = length - length_;
  nulls_.fill(length_ - nulls_.size(), 0);
  nulls_.fill(missing, 1);
  values_.fill(missing * width_, 0);
  if (storage_ == Storage::bytes || storage_ == Storage::list) {
    const std::size_t end = end_of(length_);
    while (length_ < length) push_end(end);
  }
  length_ = length;
}

void Column::truncate(std::size_t index) {
  length_ = std::min(length_, index);
  nulls_.truncate(std::min(nulls_.size(), length_));
  values_.truncate(storage_ == Storage::bytes ? end_of(length_) : length_ * width_);
  ends_.truncate(std::min(ends_.size(), (length_ + 1) * sizeof(std::int32_t)));
  for (Column& child : children_)
    child.truncate(storage_ == Storage::list ? end_of(length_) : index);
}

void Column::find_last_entries(std::size_t index, std::vector<std::int32_t>& entries) const {
  const Column& keys = children_.front();
  const auto key = [&keys](std::int32_t entry) {
    const auto at = static_cast<std::size_t>(entry);
    return keys.storage_ == Storage::bytes
               ? keys.bytes_at(at)
               : keys.values_.view().substr(at * keys.width_, keys.width_);
  };
  const std::size_t count = end_of(index + 1) - end_of(index);
  entries.resize(entries.size() + count);
  const auto own = std::span(entries).last(count);
  std::ranges::generate(own, [next = end_of(index)]() mutable { return next++; });
  std::ranges::sort(own, {}, [&](std::int32_t entry) { return std::pair(key(entry), -entry); });
  const std::size_t replaced = std::ranges::unique(own, {}, key).size();
  std::ranges::sort(own.first(count - replaced));
  entries.resize(entries.size() - replaced);
}

std::vector<ArrayData> Column::finish_entries() {
  const std::size_t count = end_of(length_);
  std::vector<std::int32_t> kept;
  std::vector<std::int32_t> ends{0};
  for (std::size_t index = 0; index < length_; ++index) {
    find_last_entries(index, kept);
    ends.push_back(static_cast<std::int32_t>(kept.size()));
  }
  std::ranges::copy(ends, ends_.as<std::int32_t>().begin());
  const arrow::Int32Array indexes(std::ssize(kept), arrow::Buffer::Wrap(kept));
  const auto options = arrow::compute::TakeOptions::NoBoundsCheck();
  std::vector<ArrayData> parts;
  parts.reserve(children_.size());
  for (Column& child : children_) {
    const ArrayData all = child.finish(count);
    parts.push_back(kept.size() == count
                        ? all
                        : unwrap(arrow::compute::Take(all, indexes.data(), options)).array());
  }
  return {arrow::ArrayData::Make(type_->field(0)->type(), std::ssize(kept), {nullptr}, parts, 0)};
}

ArrayData Column::finish(std::size_t length) {
  // Longer nulls take memory, which must count against the budget.
  constexpr std::size_t longest_shared = 100'000;
  if (storage_ == Storage::none || (length_ == 0 && length <= longest_shared)) {
    return null_array(type_, length);
  }
  seek(length);
  const std::int64_t null_count = std::ranges::count(nulls_.view(), '\1');
  arrow::BufferVector buffers{null_count > 0 ? to_bitmap(nulls_, length, true) : nullptr};
  std::vector<ArrayData> children;
  if (type_->id() == arrow::Type::MAP) {
    children = finish_entries();
  } else {
    const std::size_t count = storage_ == Storage::list ? end_of(length) : length;
    for (Column& child : children_) children.push_back(child.finish(count));
  }
  if (storage_ == Storage::bytes || storage_ == Storage::list) buffers.push_back(to_buffer(ends_));
  if (type_->id() == arrow::Type::BOOL) {
    buffers.push_back(to_bitmap(values_, length, false));
  } else if (storage_ == Storage::bytes || storage_ == Storage::fixed) {
    buffers.push_back(to_buffer(values_));
  }
  return arrow::ArrayData::Make(type_, static_cast<std::int64_t>(length), std::move(buffers),
                                std::move(children), null_count);
}

}  // namespace streammill::record
