#pragma once

#include <arrow/type_fwd.h>

#include "codec/builders.h"

namespace streammill {

/// Values of the field `from` as those of `to`, with structs matched by name. Copies only what
/// changes type. Throws invalid_argument for a value that `to` cannot hold, which no join of
/// `from` with other fields brings about.
ArrayData conform(const ArrayData& values, const arrow::Field& from, const arrow::Field& to,
                  const Budget& budget);

/// The same buffers under a type that differs only in its names.
ArrayData renamed(const ArrayData& values, const DataType& type);

/// Value `places[i]` of all the arrays laid end to end, for each i. A negative place gives a null.
ArrayData gather(const std::vector<ArrayData>& arrays, std::span<const std::int64_t> places);

}  // namespace streammill
