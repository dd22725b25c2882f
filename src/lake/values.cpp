#include "lake/values.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include <cstring>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/text.h"
#include "codec/record/decimal.h"

namespace streammill::lake {
namespace {

template <class Number>
Number load(std::string_view bytes) {
  Number number{};
  std::memcpy(&number, std::to_address(bytes.begin()), sizeof number);
  return number;
}

std::optional<double> as_double(std::string_view value) {
  if (value.size() == sizeof(float)) return load<float>(value);
  if (value.size() == sizeof(double)) return load<double>(value);
  return std::nullopt;
}

std::optional<record::Int128> as_decimal(std::string_view value) {
  return value.empty() ? std::nullopt : record::from_twos_complement(value);
}

template <class Number>
std::partial_ordering compare(std::optional<Number> left, std::optional<Number> right) {
  if (!left || !right) return std::partial_ordering::unordered;
  return *left <=> *right;
}

[[noreturn]] void fail_misfit(std::string_view value, const arrow::DataType& type) {
  throw Error(ErrorCode::unsupported_table,
              fmt("the table's metadata is damaged: it gives {} as a value of type {}.",
                  counted(std::ssize(value), "byte"), type.ToString()));
}

/// The bytes that Arrow has for one value of a fixed width.
std::string arrow_bytes(std::string_view value, const arrow::DataType& type) {
  if (type.id() == arrow::Type::DECIMAL128) {
    if (const auto unscaled = as_decimal(value)) return number_value(*unscaled);
    fail_misfit(value, type);
  }
  std::string bytes = widened(value, type);
  if (std::ssize(bytes) != type.byte_width()) fail_misfit(value, type);
  return bytes;
}

}  // namespace

std::optional<std::string> value_at(const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return std::nullopt;
  const arrow::ArrayData& data = *array.data();
  const arrow::Type::type kind = data.type->id();
  if (kind == arrow::Type::BOOL) {
    return std::string(1, static_cast<const arrow::BooleanArray&>(array).Value(row) ? '\1' : '\0');
  }
  if (arrow::is_binary_like(kind)) {
    return static_cast<const arrow::BinaryArray&>(array).GetString(row);
  }
  const int width = data.type->byte_width();
  if (width <= 0) throw Error(ErrorCode::internal, "no single value is a " + data.type->ToString());
  const std::string_view bytes(data.GetValues<char>(1, (data.offset + row) * width),
                               static_cast<std::size_t>(width));
  if (kind == arrow::Type::DECIMAL128) return decimal_value(load<record::Int128>(bytes));
  return std::string(bytes);
}

std::partial_ordering compare_values(std::string_view left, std::string_view right,
                                     const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::INT32:
    case arrow::Type::INT64:
    case arrow::Type::DATE32:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return compare(as_integer(left), as_integer(right));
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      return compare(as_double(left), as_double(right));
    case arrow::Type::DECIMAL128:
      return compare(as_decimal(left), as_decimal(right));
    case arrow::Type::BOOL:
      if (left.size() != 1 || right.size() != 1) return std::partial_ordering::unordered;
      return static_cast<int>(left[0] != 0) <=> static_cast<int>(right[0] != 0);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
    case arrow::Type::FIXED_SIZE_BINARY:
      return left <=> right;
    default:
      return std::partial_ordering::unordered;
  }
}

std::optional<std::int64_t> as_integer(std::string_view value) {
  if (value.size() == sizeof(std::int32_t)) return load<std::int32_t>(value);
  if (value.size() == sizeof(std::int64_t)) return load<std::int64_t>(value);
  return std::nullopt;
}

std::string widened(std::string_view value, const arrow::DataType& type) {
  if (value.size() != 4) return std::string(value);
  if (type.id() == arrow::Type::INT64) return number_value<std::int64_t>(load<std::int32_t>(value));
  if (type.id() == arrow::Type::DOUBLE) return number_value<double>(load<float>(value));
  return std::string(value);
}

std::string decimal_value(record::Int128 unscaled) {
  const std::string little = number_value(unscaled);
  std::size_t size = 1;
  for (record::Int128 rest = unscaled >> 7; rest != 0 && rest != -1; rest >>= 8) ++size;
  return {little.rend() - static_cast<std::ptrdiff_t>(size), little.rend()};
}

std::shared_ptr<arrow::Array> repeated(const std::optional<std::string>& value,
                                       const std::shared_ptr<arrow::DataType>& type,
                                       std::int64_t count) {
  if (!value) return unwrap(arrow::MakeArrayOfNull(type, count));
  std::shared_ptr<arrow::Scalar> scalar;
  if (type->id() == arrow::Type::BOOL) {
    if (value->size() != 1) fail_misfit(*value, *type);
    scalar = std::make_shared<arrow::BooleanScalar>(value->front() != 0);
  } else if (type->id() == arrow::Type::STRING) {
    scalar = std::make_shared<arrow::StringScalar>(*value);
  } else if (type->id() == arrow::Type::BINARY) {
    scalar = std::make_shared<arrow::BinaryScalar>(*value);
  } else {
    const auto one = arrow::ArrayData::Make(
        type, 1, {nullptr, arrow::Buffer::FromString(arrow_bytes(*value, *type))}, 0);
    scalar = unwrap(arrow::MakeArray(one)->GetScalar(0));
  }
  return unwrap(arrow::MakeArrayFromScalar(*scalar, count));
}

}  // namespace streammill::lake
