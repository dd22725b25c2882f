#pragma once

#include <cstddef>

#include "codec/protobuf/plan.h"
#include "codec/record/column.h"

namespace streammill::protobuf {

/// Puts what a message stands for: a time, a decimal, or JSON text. `parts` is a struct whose
/// first row holds its fields. Throws Malformed for one that `column` cannot hold.
void put_meaning(Meaning meaning, record::Column& parts, record::Column& column, std::size_t index);

}  // namespace streammill::protobuf
