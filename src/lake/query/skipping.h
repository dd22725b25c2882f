#pragma once

#include "lake/scan.h"
#include "sql/condition.h"

namespace streammill::lake {

/// Rules out the files whose statistics or partition show that no row meets `condition`, as SQL
/// would judge it on `schema`.
FileFilter file_filter(const sql::Condition& condition, const Schema& schema,
                       const std::vector<PartitionSpec>& specs);

}  // namespace streammill::lake
