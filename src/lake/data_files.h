#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

#include "lake/table.h"

/// Divides rows and deletes among a table's files.
namespace streammill::lake {

/// write.target-file-size-bytes, or 64 MiB. A file is built in memory, so it is 256 MiB at most.
std::int64_t target_file_bytes(const Metadata& table);

/// Files of about the target size for each partition of the default spec. It leaves none behind if
/// it throws.
std::vector<DataFile> write_rows(const Table& table, const Schema& schema, const arrow::Table& rows,
                                 Call& call);

/// One file of position deletes, for data files that are all in `partition`.
DataFile write_deletes(const Table& table, const Deletes& deletes, const Partition& partition,
                       Call& call);

}  // namespace streammill::lake
