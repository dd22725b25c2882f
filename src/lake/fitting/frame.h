#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "lake/evolve.h"

/// A frame that a user writes, all of which must fit. Everything here throws invalid_argument.
namespace streammill::lake::fitting {

/// At least one batch, each of few enough rows for 32-bit offsets.
arrow::RecordBatchVector batches_of(const arrow::Table& frame);

/// The batches under the names that fill `schema`'s fields. A frame names the table's own columns,
/// suffixes and all. With `minds_case`, one that would leave `id` empty and add `ID` is refused.
arrow::RecordBatchVector named_for(const Schema& schema, RowBatches rows, bool minds_case);

/// The table as an overwrite starts from it: without the columns that the rows lack or do not fit,
/// but for those on which its partitioning, order, key or age limit rests.
Metadata emptied_for(const Metadata& table, RowBatches rows);

/// `schema` with the frame's columns first, in their order.
Schema ordered_like(Schema schema, const arrow::Schema& frame);

struct FittedFrame {
  std::shared_ptr<arrow::Table> rows;
  /// The paths of the hollow misfits.
  std::set<std::string> left_out;
};

/// The first misfit that is not hollow is an error.
FittedFrame fit_all(RowBatches rows, const Schema& schema);

}  // namespace streammill::lake::fitting
