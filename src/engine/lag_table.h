#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "broker/groups.h"
#include "message/naming.h"

namespace streammill {

/// A row for each, and a column for each of GroupLag's members.
std::shared_ptr<arrow::Table> lag_table(const std::vector<GroupLag>& lags, const Naming& naming);

}  // namespace streammill
