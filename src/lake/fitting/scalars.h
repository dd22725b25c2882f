#pragma once

#include <arrow/type_fwd.h>

#include "lake/fit.h"
#include "lake/fitting/cell.h"

namespace streammill::lake::fitting {

/// Appends the bytes that Arrow stores for `cell` in a field that is not nested, with one for a
/// boolean. Gives false, and appends nothing, unless that keeps the value exactly.
bool append_scalar(const Cell& cell, const arrow::Field& field, FitOptions options, Bytes& out);

}  // namespace streammill::lake::fitting
