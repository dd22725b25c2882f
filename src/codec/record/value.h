#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "codec/record/decimal.h"

namespace streammill::record {

struct Value;

/// Where the items of lists, or the members of objects, are.
class Parts {
 public:
  Parts() = default;
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  Parts(Parts&&) = delete;
  Parts& operator=(Parts&&) = delete;
  virtual ~Parts() = default;

  [[nodiscard]] virtual Value item(std::int64_t first, std::int64_t index) const = 0;
  [[nodiscard]] virtual Value key(std::int64_t first, std::int64_t index) const = 0;
};

/// One value to encode, whichever Arrow type or JSON text held it. A view, whose items and keys
/// last only as long as it does.
struct Value {
  enum class Kind : std::uint8_t {
    null,
    boolean,
    integer,
    real,
    decimal,
    text,
    bytes,
    date,
    time,
    timestamp,
    duration,
    list,
    object,  // a struct or a map
  };

  Kind kind = Kind::null;
  /// It was JSON, where bytes are base64 and a decimal is its digits.
  bool spelled = false;
  /// A timestamp is in UTC, and not by some clock on a wall.
  bool zoned = false;
  /// A null was in a column of floats, where pandas cannot tell it from NaN.
  bool among_reals = false;
  int scale = 0;
  /// A boolean, an integer, or nanoseconds: since 1970, since midnight, or in all.
  Int128 number = 0;
  double real = 0;
  /// Text, bytes, or a decimal as Arrow stores it.
  std::string_view text;
  /// All the JSON text of a cell that holds some.
  std::string_view cell_json;

  const Parts* parts = nullptr;
  std::int64_t first = 0;
  std::int64_t size = 0;
  std::shared_ptr<const void> owner;

  [[nodiscard]] Value item(std::int64_t index) const { return parts->item(first, index); }
  [[nodiscard]] Value key(std::int64_t index) const { return parts->key(first, index); }
};

/// Throws Misfit unless `text` is JSON.
Value parse_json(std::string_view text);

/// The values of one Arrow array. Keeps it alive. Thread-safe.
class Cells {
 public:
  Cells(const Cells&) = delete;
  Cells& operator=(const Cells&) = delete;
  Cells(Cells&&) = delete;
  Cells& operator=(Cells&&) = delete;
  virtual ~Cells() = default;

  /// Throws invalid_argument for a type that neither format has.
  static std::unique_ptr<Cells> of_column(const arrow::Field& field,
                                          const std::shared_ptr<arrow::Array>& column);
  /// Each row as an object of all the columns.
  static std::unique_ptr<Cells> of_rows(const arrow::RecordBatch& batch);
  /// Each string as the value that its JSON spells.
  static std::unique_ptr<Cells> of_json(const std::shared_ptr<arrow::Array>& texts);

  [[nodiscard]] Value at(std::int64_t row) const;

 protected:
  explicit Cells(std::shared_ptr<arrow::Array> array);

 private:
  [[nodiscard]] virtual Value present_at(std::int64_t row) const = 0;

  std::shared_ptr<arrow::Array> array_;
  const std::uint8_t* validity_;
  bool holds_reals_;
};

}  // namespace streammill::record
