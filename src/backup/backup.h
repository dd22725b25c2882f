#pragma once

#include <filesystem>

#include "backup/archive.h"
#include "backup/contents.h"

namespace streammill::backup {

struct BackupOptions {
  bool with_key = true;
  bool with_tables = true;
};

/// Writes the whole archive, while others go on using the home folder. The tables are as they all
/// were at one moment. What is damaged it leaves out, and names among the gaps.
Contents back_up(const std::filesystem::path& home, const BackupOptions& options,
                 ArchiveWriter& archive, Call& call);

}  // namespace streammill::backup
