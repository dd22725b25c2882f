#include "schema/extent.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace streammill {
namespace {

Extent of_numbers(const arrow::ArrayData& values, bool is_signed) {
  const auto* numbers = values.GetValues<std::uint64_t>(1);
  const bool has_nulls = values.MayHaveNulls();
  std::uint64_t magnitudes = 0;
  bool negative = false;
  const bool is_time = is_signed && values.type->id() != arrow::Type::INT64;
  for (std::int64_t i = 0; i < values.length; ++i) {
    if (has_nulls && values.IsNull(i)) continue;
    const bool below_zero = is_signed && static_cast<std::int64_t>(numbers[i]) < 0;
    magnitudes |= below_zero ? ~numbers[i] : numbers[i];
    negative = negative || below_zero;
    // A time at the very end of its range stands for one beyond it.
    if (is_time && (numbers[i] == INT64_MAX || -numbers[i] == INT64_MAX)) magnitudes = UINT64_MAX;
  }
  return {.bits = std::bit_width(magnitudes), .negative = negative};
}

}  // namespace

Extent Extent::of(const arrow::ArrayData& values) {
  const arrow::Type::type id = values.type->id();
  if (id == arrow::Type::INT64 || id == arrow::Type::UINT64 || id == arrow::Type::TIMESTAMP ||
      id == arrow::Type::DURATION) {
    return of_numbers(values, id != arrow::Type::UINT64);
  }
  Extent extent;
  for (const auto& child : values.child_data) extent.children.push_back(of(*child));
  return extent;
}

Extent Extent::of(const Shape& settled) {
  Extent extent{.negative = settled.integers.negative};
  if (settled.kind == Kind::integer) extent.bits = double_bits;
  if (settled.integers.beyond_double) extent.bits = 63;
  if (settled.integers.beyond_int64) extent.bits = 64;
  for (const Shape& child : settled.children) extent.children.push_back(of(child));
  if (settled.kind != Kind::map) return extent;
  extent.children.insert(extent.children.begin(), Extent());
  return {.children = {extent}};
}

void Extent::include(const Extent& other) {
  bits = std::max(bits, other.bits);
  negative = negative || other.negative;
  if (children.size() < other.children.size()) children.resize(other.children.size());
  for (std::size_t i = 0; i < other.children.size(); ++i) children[i].include(other.children[i]);
}

const Extent& Extent::child(std::size_t index) const {
  static const Extent none;
  return index < children.size() ? children[index] : none;
}

}  // namespace streammill
