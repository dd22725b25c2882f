#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace streammill {

/// The whole of a settings file, which may be a pipe. `what` names it in errors, as in "the
/// profile file". Throws invalid_config if it cannot be read or is longer than `max_bytes`.
std::string read_small_file(const std::filesystem::path& file, std::size_t max_bytes,
                            std::string_view what);

std::string read_standard_input(std::size_t max_bytes);

}  // namespace streammill
