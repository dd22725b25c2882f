#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <vector>

#include "schema/shape.h"

namespace streammill {

/// How far the 64-bit integers and times of a column reach, which decides what other type can
/// hold them exactly.
struct Extent {
  static Extent of(const arrow::ArrayData& values);
  static Extent of(const Shape& settled);

  /// Of the largest magnitude.
  int bits = 0;
  bool negative = false;
  /// As Arrow nests the column: a map has one child, of its keys and its values.
  std::vector<Extent> children;

  void include(const Extent& other);
  /// An empty extent where there is no such child.
  [[nodiscard]] const Extent& child(std::size_t index) const;

  bool operator==(const Extent&) const = default;
};

/// Integers of up to this many bits are exact as doubles.
constexpr int double_bits = 53;

}  // namespace streammill
