#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <exception>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "codec/record/decimal.h"
#include "codec/record/value.h"

// A Value as the type that a field has. Each function throws Misfit rather than change it.

namespace streammill::record {

constexpr Int128 nanoseconds_a_second = power_of_ten(9);
constexpr Int128 nanoseconds_a_day = 86'400 * nanoseconds_a_second;

/// A value that its field cannot hold. Its path grows as it is thrown outwards.
class Misfit : public std::exception {
 public:
  /// `problem` follows the field's name: "holds 1.5, but takes an integer. …"
  explicit Misfit(std::string problem) : problem_(std::move(problem)) {}

  void within(std::string_view field);
  void within(std::int64_t item);

  [[nodiscard]] const char* what() const noexcept override { return problem_.c_str(); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string problem_;
  std::string path_;
};

/// Runs `work`, and adds `step`, a name or an index, to the path of any Misfit.
template <class Step, class Work>
void within(const Step& step, const Work& work) {
  try {
    work();
  } catch (Misfit& misfit) {
    misfit.within(step);
    throw;
  }
}

/// "holds 1.5, but takes `wanted`."
[[noreturn]] void refuse(const Value& value, std::string_view wanted,
                         std::string_view remedy = "Convert it, or change the schema.");

/// Null, or the NaN that stands for it in frames.
inline bool is_missing(const Value& value) {
  return value.kind == Value::Kind::null ||
         (value.kind == Value::Kind::real && std::isnan(value.real));
}

bool as_boolean(const Value& value);

Int128 as_integer(const Value& value, Int128 lowest, Int128 highest);
template <std::integral Integer>
Integer as_integer(const Value& value) {
  using Limits = std::numeric_limits<Integer>;
  return static_cast<Integer>(as_integer(value, Limits::min(), Limits::max()));
}

/// A number with a fraction fits if the float gives back its digits, as one does those of 0.1.
double as_double(const Value& value);
float as_float(const Value& value);

/// Text that spells a number will do, and a float gives its fewest digits.
Decimal as_decimal(const Value& value);
Decimal as_decimal(const Value& value, int precision, int scale);

/// A cell of JSON text that is no string gives that text.
std::string_view as_text(const Value& value);
/// The result may point into `scratch`.
std::string_view as_bytes(const Value& value, std::string& scratch);

/// Nanoseconds of a date, time, timestamp or duration, or of ISO 8601 text for one. They are a
/// multiple of `unit`.
Int128 as_nanoseconds(const Value& value, Value::Kind kind, Int128 unit = 1);
/// The same for a timestamp that must have no zone.
Int128 as_local_nanoseconds(const Value& value, Int128 unit);

/// A list or an object. Text is read as JSON, since frames forget which columns hold it.
Value as_nested(const Value& value, Value::Kind kind, std::string_view wanted);

/// The entries of a map, a struct, or a list of pairs, as Polars and pandas hold maps.
class Entries {
 public:
  explicit Entries(const Value& value);

  [[nodiscard]] std::int64_t size() const { return all_.size; }
  [[nodiscard]] std::pair<Value, Value> at(std::int64_t index) const;

 private:
  Value all_;
};

/// A value as errors show it.
std::string describe(const Value& value);

}  // namespace streammill::record
