#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lake/schema.h"

namespace parquet::arrow {
struct SchemaField;
}

namespace streammill::lake {

/// How one of a table's fields is made from what a Parquet file has.
struct Projection {
  /// What the table says about fields that a file lacks or gives no id.
  struct Fallbacks {
    /// The values of the file's identity partitions, by their source.
    std::map<FieldId, std::optional<std::string>> constants;
    /// The JSON of schema.name-mapping.default, or "".
    std::string name_mapping;
  };

  std::shared_ptr<arrow::Field> field;
  /// The file's leaf columns to read, ascending. Empty if it lacks the field.
  std::vector<int> leaves;
  /// Its index among those of its siblings that are read.
  std::size_t source = 0;
  /// For each of the type's own fields.
  std::vector<Projection> children;
  /// The value of a field that the file lacks.
  std::optional<std::string> constant;

  /// One for each of `columns`. Throws Malformed if the file cannot be read as them.
  static std::vector<Projection> of(const arrow::FieldVector& columns,
                                    const std::vector<parquet::arrow::SchemaField>& stored,
                                    const Fallbacks& fallbacks);

  /// `read` is what Parquet gave for `leaves`, or null if there are none. Throws Malformed.
  [[nodiscard]] std::shared_ptr<arrow::ArrayData> apply(
      const std::shared_ptr<arrow::ArrayData>& read, std::int64_t length) const;
};

}  // namespace streammill::lake
