#pragma once

#include <string_view>

namespace streammill {

/// The release number, as pyproject.toml gives it.
std::string_view version();

}  // namespace streammill
