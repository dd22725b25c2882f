#include "base/usable_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "base/text.h"

namespace streammill {
namespace {

using Path = std::filesystem::path;

/// This process's cgroup in the hierarchy of `controller`. Version 2's one hierarchy has none.
Path own_cgroup(const Path& root, std::string_view controller) {
  std::ifstream listing(root / "proc/self/cgroup");
  for (std::string line; std::getline(listing, line);) {
    const std::vector<std::string> parts = split(line, ':');
    if (parts.size() >= 3 &&
        fmt(",{},", parts[1]).find(fmt(",{},", controller)) != std::string::npos) {
      return Path(join(std::span(parts).subspan(2), ":")).relative_path();
    }
  }
  return {};
}

/// A cgroup is bound by each one above it. A container may see only its own, as the top one.
std::size_t least_limit(const Path& top, Path cgroup, std::string_view file) {
  for (std::size_t least = SIZE_MAX;; cgroup = cgroup.parent_path()) {
    if (std::size_t limit = 0; std::ifstream(top / cgroup / file) >> limit) {
      least = std::min(least, limit);
    }
    if (cgroup.empty()) return least;
  }
}

}  // namespace

std::size_t usable_memory(const Path& root) {
  const Path cgroups = root / "sys/fs/cgroup";
  rlimit space{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &space);
  return std::min<std::size_t>(
      {static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)), space.rlim_cur,
       least_limit(cgroups, own_cgroup(root, ""), "memory.max"),
       least_limit(cgroups / "memory", own_cgroup(root, "memory"), "memory.limit_in_bytes")});
}

}  // namespace streammill
