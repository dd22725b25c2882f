#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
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

/// Adds it unless it is there.
void warn(Changes& changes, std::string warning);

/// `rows` are places in the group, ascending.
ChangeGroup select_rows(const ChangeGroup& group, std::span<const std::uint32_t> rows);

/// In place of the column of that name, or else at the end.
void set_column(ChangeGroup& group, const std::shared_ptr<arrow::Field>& field,
                const std::shared_ptr<arrow::ArrayData>& values);

}  // namespace streammill::land
