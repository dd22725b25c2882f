#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace streammill::lake {

/// How a partition's value follows from a column's.
struct Transform {
  enum class Kind : std::uint8_t { identity, year, month, day, hour, bucket, truncate, none };

  Kind kind = Kind::identity;
  /// The number of buckets, or the width to truncate to.
  int size = 0;

  /// From Iceberg's spelling, such as "bucket[16]". Nothing for one that is unknown.
  static std::optional<Transform> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  /// Without its size.
  [[nodiscard]] std::string_view name() const;

  [[nodiscard]] bool takes(const arrow::DataType& source) const;
  /// Whether its values are of the source's type. Otherwise they are ints, or dates for `day`.
  [[nodiscard]] bool keeps_type() const;

  /// Both values are in the single-value binary form. `source` is a type that it takes.
  [[nodiscard]] std::optional<std::string> apply(std::optional<std::string> value,
                                                 const arrow::DataType& source) const;
};

/// The 32-bit Murmur3 hash with a seed of 0, from which buckets follow.
std::int32_t murmur3(std::string_view bytes);

/// The first `count` characters of UTF-8 text.
std::string_view first_characters(std::string_view text, int count);

}  // namespace streammill::lake
