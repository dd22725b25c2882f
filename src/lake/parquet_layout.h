#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "lake/metadata.h"

namespace parquet {
class WriterProperties;
namespace schema {
class GroupNode;
}
}  // namespace parquet

namespace streammill::lake {

/// How a table's rows are stored in Parquet.
struct ParquetLayout {
  std::shared_ptr<parquet::schema::GroupNode> root;
  std::shared_ptr<parquet::WriterProperties> properties;

  /// The first rows of `sample` decide which columns get a dictionary. Bloom filters are sized for
  /// `rows_a_group`. Throws unsupported_table for a codec that is unknown.
  static ParquetLayout of(const Metadata& table, const Schema& schema, const arrow::Table& sample,
                          std::int64_t rows_a_group);
};

[[nodiscard]] bool wants_bloom_filters(const Metadata& table);

/// `otherwise`, unless the property is a number above 0.
std::int64_t positive_property(const Metadata& table, std::string_view name,
                               std::int64_t otherwise);

}  // namespace streammill::lake
