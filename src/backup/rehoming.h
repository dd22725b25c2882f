#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backup/contents.h"
#include "base/call.h"

namespace streammill::backup {

/// Readies an unpacked backup for being moved into `home`, on this machine: afterwards nothing in
/// it leads into the folder that it came from. Returns a sentence for each change that people
/// should know of.
std::vector<std::string> rehome(const std::filesystem::path& draft, const Contents& contents,
                                const std::filesystem::path& home, Call& call);

}  // namespace streammill::backup
