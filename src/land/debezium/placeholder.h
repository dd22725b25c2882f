#pragma once

#include <string>
#include <string_view>

#include "land/json_values.h"

namespace streammill::land::debezium {

/// What Debezium sends for a large value that did not change, in the form of each type.
class Placeholder {
 public:
  /// As the connector's `unavailable.value.placeholder` has it: text, or "hex:" and its digits.
  explicit Placeholder(std::string_view setting);

  [[nodiscard]] bool matches(const Value& value) const;

 private:
  [[nodiscard]] bool matches_list(const Value& list) const;

  std::string bytes_;
  std::string base64_;
  std::string hex_;
  std::string uuid_;
  /// An hstore as JSON text.
  std::string hstore_;
};

}  // namespace streammill::land::debezium
