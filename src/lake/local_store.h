#pragma once

#include <filesystem>
#include <memory>

#include "lake/file_store.h"

namespace streammill::lake {

/// Files on this machine: file:///path, file:/path or /path, none of them percent-encoded. If it
/// has to make the folder `home`, it closes that to other users.
std::shared_ptr<FileStore> local_store(std::filesystem::path home = {});

/// An absolute path, spelled so that other engines read it as the same path.
std::string local_location(const std::filesystem::path& path);

/// The reverse. Nothing for any other location.
std::optional<std::filesystem::path> local_path(std::string_view location);

}  // namespace streammill::lake
