#pragma once

#include <filesystem>

namespace streammill {

/// The package that this library is in, with its bin/, lib/ and web/. The running program may be
/// elsewhere, as Python is.
std::filesystem::path package_folder();

}  // namespace streammill
