#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backup/contents.h"
#include "base/call.h"

namespace streammill::backup {

struct RestoreOptions {
  /// Lets it set aside what the home folder has in the place of the backup's files.
  bool replace = false;
};

struct Restored {
  Contents contents;
  /// A sentence for each thing that now differs from the original, or needs doing.
  std::vector<std::string> notes;
};

/// Reads the whole file, and writes nothing. Throws invalid_config unless it is a whole backup that
/// this version can restore.
Contents check_backup(const std::filesystem::path& file, Call& call);

/// It deletes nothing. The home folder changes only once all is checked, unpacked and synced, and
/// never while a server, a function or a job runs from it.
Restored restore(const std::filesystem::path& file, const std::filesystem::path& home,
                 const RestoreOptions& options, Call& call);

}  // namespace streammill::backup
