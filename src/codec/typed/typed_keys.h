#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/builders.h"
#include "codec/typed/router.h"

namespace streammill {

/// The keys of some messages that have a schema, as text: JSON for a record.
class TypedKeys {
 public:
  TypedKeys(std::span<const Message> messages, const DecodeOptions& options,
            const PageSchemas& schemas, const Budget& budget);

  /// Nothing for a key without a schema, or one that would not decode.
  [[nodiscard]] std::optional<std::string_view> text(std::size_t row) const;
  /// Null unless the key would not decode.
  [[nodiscard]] const std::string* failure(std::size_t row) const;

 private:
  void add_text(std::size_t row);

  Strings texts_;
  /// For each row, one more than its place in `texts_`. Empty if there are none.
  std::vector<std::uint32_t> places_;
  std::map<std::size_t, std::string> failures_;
};

}  // namespace streammill
