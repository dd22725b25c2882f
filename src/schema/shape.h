#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace streammill {

/// An object with more distinct keys than this is a dictionary, and becomes a map.
constexpr std::size_t max_object_keys = 1000;
/// Top-level fields, which have no such way out.
constexpr std::size_t max_columns = 10'000;

/// What the widest integer type, a decimal, holds.
constexpr std::size_t max_integer_digits = 38;

enum class Kind : std::uint8_t {
  null,
  boolean,
  integer,
  floating,
  string,
  /// Values of kinds that share no type, kept as JSON text.
  json,
  list,
  object,
  map,
};

/// What a column's integers need of its type.
struct IntegerRange {
  bool negative = false;
  bool beyond_double = false;  // 2^53, where doubles begin to skip integers
  bool beyond_int64 = false;
  bool beyond_uint64 = false;  // up to 38 digits; longer integers are Kind::json

  void include(const IntegerRange& other);
  bool operator==(const IntegerRange&) const = default;
};

constexpr bool fits_double(std::int64_t value) {
  constexpr std::int64_t largest = std::int64_t{1} << 53U;
  return value >= -largest && value <= largest;
}

/// The narrowest description of some JSON values.
struct Shape {
  Kind kind = Kind::null;
  IntegerRange integers;
  /// An object's keys, in the order first seen.
  std::vector<std::string> names;
  /// One for each name, or the one item of a list or value of a map.
  std::vector<Shape> children;

  bool operator==(const Shape&) const = default;
};

/// Makes `shape` describe `other`'s values too. Associative, so that a column's type does not
/// depend on where batches split.
void widen(Shape& shape, const Shape& other);

/// The same for whole rows, whose fields stay columns. Throws past max_columns.
void widen_row(Shape& row, const Shape& other);

/// Whether `wider` only gives types to what was all nulls in `shape`, or absent from it.
[[nodiscard]] bool only_fills_in(const Shape& shape, const Shape& wider);

[[noreturn]] void throw_too_many_columns();

}  // namespace streammill
