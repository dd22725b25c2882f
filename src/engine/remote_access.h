#pragma once

#include <filesystem>

#include "config/catalog_settings.h"
#include "lake/remote.h"

namespace streammill {

/// The catalog's settings at this moment: secrets resolved and certificates read.
lake::RemoteAccess remote_access(const CatalogSettings& saved, const std::filesystem::path& home);

}  // namespace streammill
