#include "server/store_cache.h"

#include <sys/stat.h>

#include <chrono>

#include "base/text.h"
#include "config/home_layout.h"

namespace streammill::server {

// The file is not opened: closing it would drop the locks that SQLite holds for this process.
std::optional<std::string> store_stamp(const std::filesystem::path& home) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  struct stat file{};
  if (stat((home / in_home::store).c_str(), &file) != 0) return std::nullopt;
  const auto changed =
      std::chrono::seconds(file.st_ctim.tv_sec) + std::chrono::nanoseconds(file.st_ctim.tv_nsec);
  // The kernel stamps files from a clock that ticks at least every 10 ms, and some file systems
  // keep whole seconds.
  const std::chrono::milliseconds coarseness(file.st_ctim.tv_nsec == 0 ? 2100 : 30);
  if (now - changed < coarseness) return std::nullopt;
  return fmt("{} {}", file.st_ino, changed.count());
}

}  // namespace streammill::server
