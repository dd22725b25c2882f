#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "broker/groups.h"

namespace streammill {

/// A row for each, and a column for each of GroupLag's members.
std::shared_ptr<arrow::Table> lag_table(const std::vector<GroupLag>& lags);

}  // namespace streammill
