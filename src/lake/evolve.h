#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lake/metadata.h"

namespace streammill::lake {

using RowBatches = std::span<const std::shared_ptr<arrow::RecordBatch>>;

/// The schema of a new table for rows whose batches may differ in theirs. Every column is optional.
/// A field that has shown no type yet, such as one of only nulls, is left out. Names that differ
/// only in letter case get suffixes. Durations are ISO 8601 text, and uint64 is decimal(20, 0).
Schema schema_for(RowBatches rows);

/// What a table needs in order to hold some rows.
struct Evolution {
  /// With new fields at any depth, and those of Iceberg's own promotions that some value needs.
  /// Nothing if it needs neither. No struct grows past max_object_keys members.
  std::optional<Schema> schema;
  /// Integer fields that meet a fraction, where every number among the rows is exact as a double.
  /// Only a rewrite can widen them.
  std::vector<FieldId> meet_fractions;
};

Evolution evolve(const Metadata& table, RowBatches rows);

}  // namespace streammill::lake
