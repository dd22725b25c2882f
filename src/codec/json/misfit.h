#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "codec/json/parser.h"
#include "schema/shape.h"

namespace streammill::json {

/// "a string", "an array" and so on.
std::string_view kind_of(const Element& value);

/// Why an object's fields are not of `shape`, if they are not. Nulls, and absent or extra keys,
/// always fit.
std::optional<std::string> misfit(const Element& object, const Shape& shape);

}  // namespace streammill::json
