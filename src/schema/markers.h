#pragma once

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <memory>
#include <string>
#include <string_view>

// A marker is a key of a field's metadata, which says what its Arrow type cannot.

namespace streammill {

/// Marks a column that has held only nulls, so its type means nothing and it may yet take any.
constexpr std::string_view untyped_marker = "streammill.untyped";

[[nodiscard]] inline bool has_marker(const arrow::Field& field, std::string_view marker) {
  return field.HasMetadata() && field.metadata()->Contains(marker);
}

/// Keeps the field's other metadata.
inline std::shared_ptr<arrow::Field> marked(const std::shared_ptr<arrow::Field>& field,
                                            std::string_view marker) {
  return field->WithMergedMetadata(arrow::key_value_metadata({std::string(marker)}, {"true"}));
}

}  // namespace streammill
