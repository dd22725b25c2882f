#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json/column.h"
#include "codec/json_schema/rules.h"
#include "schema/join.h"
#include "schema/shape.h"

namespace streammill {

/// A JSON Schema checks messages and gives their columns the least that they must be. The values
/// are then stored as inferred JSON is, so a field that it does not name is kept. Thread-safe.
class JsonSchema {
 public:
  /// For each place that the schema gives a time: what its values have needed so far. To join
  /// two of these, take the union of each entry's bits.
  using TimeNeeds = std::vector<std::uint8_t>;

  /// What the schema says of one place in a message, over all its alternatives.
  struct Place {
    /// Null where it leaves the type open, and JSON where it recurs.
    Kind kind = Kind::null;
    bool nullable = true;
    json_schema::TimeForm time = json_schema::TimeForm::none;
    std::size_t time_index = 0;
    bool has_times = false;
    /// As in Shape.
    std::vector<std::string> names;
    std::vector<Place> children;

    /// Null unless it is an object with that member, a list, or a map.
    [[nodiscard]] const Place* child(std::string_view name) const;
  };

  /// Throws invalid_schema.
  JsonSchema(std::string_view text, const json_schema::Documents& documents);

  /// Says where and how a value breaks the schema, if it does.
  [[nodiscard]] std::optional<std::string> breach(const simdjson::dom::element& value,
                                                  std::size_t text_size) const;

  /// The top-level fields that every batch has, even if no message does.
  [[nodiscard]] Shape least_shape() const;

  void note_times(const simdjson::dom::element& value, TimeNeeds& needs) const;

  /// A top-level field with times in place of their strings. Adds theirs to its `extent`.
  [[nodiscard]] FieldPointer with_times(const FieldPointer& stored, const TimeNeeds& needs,
                                        Extent& extent) const;

  /// Copies JSON without the null members that the schema does not allow or name, as a frame has
  /// no other way to say that a field is absent.
  void copy_without_nulls(std::string_view text, Bytes& out) const;

 private:
  std::deque<json_schema::Rule> rules_;
  Place root_;
  std::size_t time_places_ = 0;
};

/// The text of a schema with a nullable property for each column.
std::string json_schema_for(const arrow::Schema& columns, std::string_view title);

}  // namespace streammill
