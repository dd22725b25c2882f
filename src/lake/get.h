#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lake/table.h"

namespace streammill::lake {

/// The columns of property::key, or else the schema's identifier fields. Throws invalid_argument,
/// saying how a table gets a key, if there are neither.
std::vector<std::string> require_key(const Table& table);

/// The current row for a key, as a batch of one row, or null if there is none. Where a table keeps
/// every event of a key, it is the latest by property::event_time, then by _sm_timestamp, then the
/// last one written. Statistics and Bloom filters rule out most of the table unread.
///
/// `key` is one row with a column for each of require_key(), by name, of any types that lake/fit.h
/// can bring to theirs. Throws invalid_argument if it is not, or if there is no such `snapshot`.
/// Without a snapshot it reads the head, in the current schema. It does not refresh the table.
std::shared_ptr<arrow::RecordBatch> get(Table& table, const arrow::RecordBatch& key,
                                        std::optional<SnapshotId> snapshot, Call& call);

/// The same, for a key of `schema`'s own fields, with no null. `snapshot` may be null.
std::shared_ptr<arrow::RecordBatch> find_row(Table& table, const Snapshot* snapshot,
                                             const Schema& schema, const arrow::RecordBatch& key,
                                             Call& call);

}  // namespace streammill::lake
