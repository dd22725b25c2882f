#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/memory.h"
#include "codec/builders.h"
#include "schema/shape.h"

namespace simdjson::dom {
class element;  // NOLINT(readability-identifier-naming): simdjson.h is slow to compile.
}

namespace streammill::json {

class Fields;

/// The JSON values of one field, laid out as Arrow has them, in the narrowest type so far.
///
/// It loses nothing: any value can be written as JSON again, `1` apart from `1.0` and with an
/// object's keys in their order. So it can take a wider type at any time, be it for its next
/// value or for another batch's, and end up as if it had had that type from the start.
class Column {
 public:
  explicit Column(const Budget& budget);
  Column(Column&&) noexcept;
  Column& operator=(Column&&) noexcept;
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;
  ~Column();

  void append(const simdjson::dom::element& value);

  /// Adds nulls until there are `length` values.
  void pad_to(std::size_t length) {
    if (length_ < length) [[unlikely]]
      append_nulls(length - length_);
  }

  /// Gives back spare memory, once no more values will come.
  void shrink();

  [[nodiscard]] Shape shape() const;
  void write_json(std::size_t index, Bytes& out) const;

  /// `target` must be at least as wide as shape(), and `type` be its Arrow type.
  ArrayData finish(const Shape& target, const DataType& type) &&;

 private:
  void append_nulls(std::size_t count);
  void append_integer(std::int64_t value);
  void append_wide_integer(std::string_view digits);
  void append_floating(double value);
  void append_special_number(std::string_view text);
  void append_list(const simdjson::dom::element& list);
  void append_object(const simdjson::dom::element& object);
  void append_entries(const simdjson::dom::element& object);

  /// Whether a value of `kind` can be stored as it is. If not, the column is JSON text by now.
  bool accepts(Kind kind) { return kind_ == kind || adopt(kind); }
  bool adopt(Kind kind);
  void fill_slots(std::size_t length);

  void convert_to_floating();
  void convert_to_text();
  void convert_to_json();
  void convert_to_map();

  [[nodiscard]] IntegerRange integer_range() const;
  void write_items(std::size_t index, Bytes& out) const;
  ArrayData finish_integers(const DataType& type);

  Kind kind_ = Kind::null;
  /// Values are kept as JSON in `strings_`: always for Kind::json, and for integers past int64.
  bool as_text_ = false;
  IntegerRange text_integers_;
  std::size_t length_ = 0;
  Flags nulls_;
  /// Booleans: which are true. Floating: which were written as integers.
  Flags marks_;
  /// Eight bytes for each integer or floating value.
  Bytes numbers_;
  /// Strings, JSON text, or a map's keys.
  Strings strings_;
  /// Where each list or map ends in `items_`.
  Offsets ends_;
  std::unique_ptr<Column> items_;
  std::unique_ptr<Fields> fields_;
};

}  // namespace streammill::json
