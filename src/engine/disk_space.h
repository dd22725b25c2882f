#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace streammill {

/// The file system that one of our folders is on, or would be.
struct DiskSpace {
  /// home or warehouse.
  std::string role;
  std::filesystem::path folder;
  /// What an ordinary user may still take.
  std::uint64_t free_bytes = 0;
  std::uint64_t size_bytes = 0;
  bool is_out_of_inodes = false;
};

/// `path`, or the nearest folder above it that exists.
std::filesystem::path nearest_existing(std::filesystem::path path);

/// Throws io.
DiskSpace disk_space(std::string role, const std::filesystem::path& folder);

/// That of the catalog's warehouse. Nothing unless it is on this machine.
std::optional<DiskSpace> warehouse_disk_space();

}  // namespace streammill
