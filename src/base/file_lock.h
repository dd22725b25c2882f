#pragma once

#include <filesystem>

namespace streammill {

/// Whether anyone holds a lock on the file, which may be missing. It takes none itself.
[[nodiscard]] bool is_file_locked(const std::filesystem::path& file);

}  // namespace streammill
