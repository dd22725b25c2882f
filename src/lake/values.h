#pragma once

#include <arrow/type_fwd.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Iceberg's single-value binary form, in which bounds and partition values are held.
namespace streammill::lake {

/// Of an array whose type is one of Iceberg's and not nested. Nothing for a null.
std::optional<std::string> value_at(const arrow::Array& array, std::int64_t row);

/// Either may be from before a promotion, and so narrower than `type`. Unordered if one is NaN, or
/// is no value of the type.
std::partial_ordering compare_values(std::string_view left, std::string_view right,
                                     const arrow::DataType& type);

/// An int, a long, a date, a time or a timestamp. Nothing for bytes of another length.
std::optional<std::int64_t> as_integer(std::string_view value);

/// A value from before a promotion, as wide as `type` is now.
std::string widened(std::string_view value, const arrow::DataType& type);

/// Of an unscaled decimal.
std::string decimal_value(__int128 unscaled);

/// Of an int, a long, a float or a double.
template <class Number>
std::string number_value(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// `count` times the value, or as many nulls.
std::shared_ptr<arrow::Array> repeated(const std::optional<std::string>& value,
                                       const std::shared_ptr<arrow::DataType>& type,
                                       std::int64_t count);

}  // namespace streammill::lake
