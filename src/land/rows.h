#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lake/evolve.h"
#include "land/changes.h"

/// Small steps on a batch's groups of rows.
namespace streammill::land {

/// Whether a message leaves a column as the table has it.
bool keeps(const ChangeGroup& group, MessageNumber message, const std::string& column);

/// Takes the rejected messages' rows out, and drops the groups that are left empty.
void drop_rejected(Changes& changes);

/// Of the groups that put.
std::vector<std::shared_ptr<arrow::RecordBatch>> rows_to_put(std::span<const ChangeGroup> groups);

/// The batches all have `columns`.
std::shared_ptr<arrow::Table> as_table(const std::shared_ptr<arrow::Schema>& columns,
                                       lake::RowBatches batches);

/// A dataset's rows in the types that it declares. Those that do not fit are rejected.
void apply_declared_types(Changes& changes, const arrow::Schema& declared, Call& call);

/// Rejects the changes that do not have every column of the key.
void reject_keyless(Changes& changes);

}  // namespace streammill::land
