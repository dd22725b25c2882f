#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <vector>

namespace streammill {

/// An Avro union is a struct with a member for each branch. These are the members that could take
/// a version in which the field had just the type `bare`, the best first.
std::vector<std::string> branches_for(const arrow::DataType& bare);

}  // namespace streammill
