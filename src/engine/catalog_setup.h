#pragma once

#include <filesystem>

#include "config/catalog_settings.h"
#include "engine/profile_check.h"
#include "engine/settings.h"
#include "lake/file_store.h"

/// The catalog's settings as the command line and Python manage them.
namespace streammill::settings {

CatalogSettings read_catalog_file(const std::filesystem::path& file);
Saved set_catalog(const CatalogSettings& given);
/// Returns whether any settings were saved. No table is touched.
bool reset_catalog();

/// What is in force: the saved settings, with the defaults of an SQLite catalog filled in.
CatalogSettings current_catalog();

/// Writes, reads and removes a file there, and says so.
std::string try_warehouse(lake::FileStore& files, const std::string& warehouse, Call& call);

/// Resolves the secrets, lists the tables, and tries their files. Throws only if it is cancelled.
ProfileCheck check_catalog(Call& call);

}  // namespace streammill::settings
