#include "engine/disk_space.h"

#include <sys/statvfs.h>

#include <cerrno>

#include "base/text.h"
#include "engine/catalog_setup.h"
#include "lake/local_store.h"

namespace streammill {

std::filesystem::path nearest_existing(std::filesystem::path path) {
  std::error_code ignored;
  while (path.has_relative_path() && !exists(path, ignored)) path = path.parent_path();
  return path;
}

DiskSpace disk_space(std::string role, const std::filesystem::path& folder) {
  struct statvfs disk{};
  if (statvfs(nearest_existing(folder).c_str(), &disk) != 0) {
    const std::string cause = lower_case(std::generic_category().message(errno));
    throw Error(ErrorCode::io, fmt("cannot measure the disk of {} ({}). Check that it is mounted.",
                                   in_quotes(folder.native()), cause));
  }
  return {.role = std::move(role),
          .folder = folder,
          .free_bytes = disk.f_bavail * disk.f_frsize,
          .size_bytes = disk.f_blocks * disk.f_frsize,
          // Some file systems count none.
          .is_out_of_inodes = disk.f_files > 0 && disk.f_favail == 0};
}

std::optional<DiskSpace> warehouse_disk_space() {
  const auto folder = lake::local_path(settings::current_catalog()["warehouse"]);
  if (!folder) return std::nullopt;
  return disk_space("warehouse", *folder);
}

}  // namespace streammill
