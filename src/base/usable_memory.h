#pragma once

#include <cstddef>
#include <filesystem>

namespace streammill {

/// The least of the machine's memory, this process's address space and its cgroups' limits.
/// `root` is where /proc and /sys are.
std::size_t usable_memory(const std::filesystem::path& root = "/");

}  // namespace streammill
