#include "codec/json/scalar_encoders.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include <array>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"

namespace streammill {
namespace {

using ArrayPointer = std::shared_ptr<arrow::Array>;
using Encoder = std::unique_ptr<JsonEncoder>;

enum class Quotes : std::uint8_t { without, with };

/// Values whose text needs no escapes. `Spell` takes a row and appends to the bytes.
template <Quotes quotes, class Spell>
class SpelledEncoder final : public JsonEncoder {
 public:
  SpelledEncoder(const ArrayPointer& array, Spell spell)
      : JsonEncoder(array), spell_(std::move(spell)) {}

 private:
  void write_json(std::int64_t row, Bytes& out) const override {
    if constexpr (quotes == Quotes::with) out.push('"');
    spell_(row, out);
    if constexpr (quotes == Quotes::with) out.push('"');
  }
  bool write_text(std::int64_t row, Bytes& out) const override {
    spell_(row, out);
    return true;
  }

  Spell spell_;
};

template <Quotes quotes, class Spell>
Encoder spelled(const ArrayPointer& array, Spell spell) {
  return std::make_unique<SpelledEncoder<quotes, Spell>>(array, std::move(spell));
}

/// `spell` takes the stored value.
template <class Stored, Quotes quotes = Quotes::with, class Spell>
Encoder each(const ArrayPointer& array, Spell spell) {
  const auto* values = array->data()->GetValues<Stored>(1);
  return spelled<quotes>(
      array, [values, spell](std::int64_t row, Bytes& out) { spell(values[row], out); });
}

class NullEncoder final : public JsonEncoder {
 public:
  explicit NullEncoder(const ArrayPointer& array) : JsonEncoder(array) {}

 private:
  void write_json(std::int64_t /*row*/, Bytes& out) const override { out.append("null"); }
  bool write_text(std::int64_t /*row*/, Bytes& /*out*/) const override { return false; }
};

template <class Stored, class Float = Stored>
class FloatEncoder final : public JsonEncoder {
 public:
  explicit FloatEncoder(const ArrayPointer& array)
      : JsonEncoder(array), values_(array->data()->GetValues<Stored>(1)) {}

 private:
  void write_json(std::int64_t row, Bytes& out) const override {
    if (const auto number = static_cast<Float>(values_[row]); std::isfinite(number)) {
      forms::append_float(number, out);
    } else {
      forms::append_non_finite_json(number, out);
    }
  }
  bool write_text(std::int64_t row, Bytes& out) const override {
    forms::append_float(static_cast<Float>(values_[row]), out);
    return true;
  }

  const Stored* values_;
};

void append_quoted_base64(std::string_view bytes, Bytes& out) {
  out.push('"');
  forms::append_base64(bytes, out);
  out.push('"');
}

void append_unchanged(std::string_view text, Bytes& out) { out.append(text); }

using SpellBytes = void(std::string_view, Bytes&);

template <class ArrayType, SpellBytes as_json, SpellBytes as_text>
class BytesEncoder final : public JsonEncoder {
 public:
  explicit BytesEncoder(const ArrayPointer& array)
      : JsonEncoder(array), values_(dynamic_cast<const ArrayType*>(array.get())) {}

 private:
  void write_json(std::int64_t row, Bytes& out) const override {
    as_json(values_->GetView(row), out);
  }
  bool write_text(std::int64_t row, Bytes& out) const override {
    as_text(values_->GetView(row), out);
    return true;
  }
  [[nodiscard]] std::optional<std::string_view> stored_bytes(std::int64_t row) const override {
    return values_->GetView(row);
  }

  const ArrayType* values_;
};

template <class ArrayType>
Encoder strings(const ArrayPointer& array, Meaning meaning) {
  if (meaning == Meaning::json_text) {
    return std::make_unique<BytesEncoder<ArrayType, append_json_text, append_json_text>>(array);
  }
  return std::make_unique<BytesEncoder<ArrayType, forms::append_json_string, append_unchanged>>(
      array);
}

template <class ArrayType>
Encoder binaries(const ArrayPointer& array) {
  return std::make_unique<BytesEncoder<ArrayType, append_quoted_base64, forms::append_base64>>(
      array);
}

template <class Integer>
Encoder integers(const ArrayPointer& array) {
  return each<Integer, Quotes::without>(
      array, [](Integer number, Bytes& out) { forms::append_integer(number, out); });
}

template <class Decimal>
Encoder decimals(const ArrayPointer& array) {
  const auto* values = dynamic_cast<const arrow::FixedSizeBinaryArray*>(array.get());
  const int scale = dynamic_cast<const arrow::DecimalType&>(*array->type()).scale();
  return spelled<Quotes::without>(array, [values, scale](std::int64_t row, Bytes& out) {
    const Decimal number(values->GetValue(row));
    std::int64_t low = 0;
    if constexpr (sizeof number <= sizeof low) {
      low = number.value();
    } else {
      low = static_cast<std::int64_t>(number.low_bits());
      if (number != Decimal(low)) {
        forms::append_decimal(number.ToIntegerString(), scale, out);
        return;
      }
    }
    std::array<char, 20> digits{};
    forms::append_decimal({digits.data(), std::to_chars(digits.begin(), digits.end(), low).ptr},
                          scale, out);
  });
}

/// `Type` has a unit, and `spell` takes Ticks.
template <class Type, class Spell>
Encoder ticks(const ArrayPointer& array, Spell spell) {
  const int digits = 3 * static_cast<int>(dynamic_cast<const Type&>(*array->type()).unit());
  return each<typename Type::c_type>(array, [digits, spell](std::int64_t count, Bytes& out) {
    spell({.count = count, .digits = digits}, out);
  });
}

Encoder timestamps(const ArrayPointer& array) {
  const bool zoned = !dynamic_cast<const arrow::TimestampType&>(*array->type()).timezone().empty();
  return ticks<arrow::TimestampType>(array, [zoned](forms::Ticks time, Bytes& out) {
    forms::append_date_time(time, out);
    if (zoned) out.push('Z');
  });
}

Encoder temporal_encoder(const ArrayPointer& array) {
  using DayTime = arrow::DayTimeIntervalType::c_type;
  using MonthDayNano = arrow::MonthDayNanoIntervalType::c_type;
  switch (array->type_id()) {
    case arrow::Type::TIMESTAMP:
      return timestamps(array);
    case arrow::Type::DATE32:
      return each<std::int32_t>(array, forms::append_date);
    case arrow::Type::DATE64:
      return each<std::int64_t>(array, [](std::int64_t milliseconds, Bytes& out) {
        forms::append_date(milliseconds / 86'400'000, out);
      });
    case arrow::Type::TIME32:
      return ticks<arrow::Time32Type>(array, forms::append_time_of_day);
    case arrow::Type::TIME64:
      return ticks<arrow::Time64Type>(array, forms::append_time_of_day);
    case arrow::Type::DURATION:
      return ticks<arrow::DurationType>(array, forms::append_duration);
    case arrow::Type::INTERVAL_MONTHS:
      return each<std::int32_t>(
          array, [](int months, Bytes& out) { forms::append_interval(months, 0, {}, out); });
    case arrow::Type::INTERVAL_DAY_TIME:
      return each<DayTime>(array, [](DayTime span, Bytes& out) {
        forms::append_interval(0, span.days, {.count = span.milliseconds, .digits = 3}, out);
      });
    case arrow::Type::INTERVAL_MONTH_DAY_NANO:
      return each<MonthDayNano>(array, [](MonthDayNano span, Bytes& out) {
        forms::append_interval(span.months, span.days, {.count = span.nanoseconds, .digits = 9},
                               out);
      });
    default:
      throw Error(ErrorCode::invalid_argument,
                  fmt("the type {} has no JSON form. Cast its column to another.",
                      array->type()->ToString()));
  }
}

void append_boolean(bool value, Bytes& out) { out.append(value ? "true" : "false"); }

Encoder booleans(const ArrayPointer& array) {
  const auto* values = dynamic_cast<const arrow::BooleanArray*>(array.get());
  return spelled<Quotes::without>(
      array, [values](std::int64_t row, Bytes& out) { append_boolean(values->Value(row), out); });
}

Encoder uuids(const ArrayPointer& array) {
  const auto* values = dynamic_cast<const arrow::FixedSizeBinaryArray*>(array.get());
  return spelled<Quotes::with>(array, [values](std::int64_t row, Bytes& out) {
    forms::append_uuid(values->GetView(row), out);
  });
}

}  // namespace

Encoder make_scalar_encoder(const ArrayPointer& array, Meaning meaning) {
  switch (array->type_id()) {
    case arrow::Type::NA:
      return std::make_unique<NullEncoder>(array);
    case arrow::Type::BOOL:
      return booleans(array);
    case arrow::Type::INT8:
      return meaning == Meaning::boolean ? each<std::int8_t, Quotes::without>(array, append_boolean)
                                         : integers<std::int8_t>(array);
    case arrow::Type::INT16:
      return integers<std::int16_t>(array);
    case arrow::Type::INT32:
      return integers<std::int32_t>(array);
    case arrow::Type::INT64:
      return integers<std::int64_t>(array);
    case arrow::Type::UINT8:
      return integers<std::uint8_t>(array);
    case arrow::Type::UINT16:
      return integers<std::uint16_t>(array);
    case arrow::Type::UINT32:
      return integers<std::uint32_t>(array);
    case arrow::Type::UINT64:
      return integers<std::uint64_t>(array);
    case arrow::Type::HALF_FLOAT:
      return std::make_unique<FloatEncoder<arrow::util::Float16, float>>(array);
    case arrow::Type::FLOAT:
      return std::make_unique<FloatEncoder<float>>(array);
    case arrow::Type::DOUBLE:
      return std::make_unique<FloatEncoder<double>>(array);
    case arrow::Type::DECIMAL32:
      return decimals<arrow::Decimal32>(array);
    case arrow::Type::DECIMAL64:
      return decimals<arrow::Decimal64>(array);
    case arrow::Type::DECIMAL128:
      return decimals<arrow::Decimal128>(array);
    case arrow::Type::DECIMAL256:
      return decimals<arrow::Decimal256>(array);
    case arrow::Type::STRING:
      return strings<arrow::StringArray>(array, meaning);
    case arrow::Type::LARGE_STRING:
      return strings<arrow::LargeStringArray>(array, meaning);
    case arrow::Type::STRING_VIEW:
      return strings<arrow::StringViewArray>(array, meaning);
    case arrow::Type::BINARY:
      return binaries<arrow::BinaryArray>(array);
    case arrow::Type::LARGE_BINARY:
      return binaries<arrow::LargeBinaryArray>(array);
    case arrow::Type::BINARY_VIEW:
      return binaries<arrow::BinaryViewArray>(array);
    case arrow::Type::FIXED_SIZE_BINARY:
      return meaning == Meaning::uuid ? uuids(array) : binaries<arrow::FixedSizeBinaryArray>(array);
    default:
      return temporal_encoder(array);
  }
}

}  // namespace streammill
