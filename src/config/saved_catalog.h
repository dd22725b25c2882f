#pragma once

#include <string>
#include <vector>

#include "config/catalog_settings.h"
#include "config/store.h"

namespace streammill {

/// Empty if none are saved.
CatalogSettings load_catalog_settings(Store& store);

/// Replaces them, moving each password into the secret store, and removing those that were moved
/// out of the old ones. Empty settings are none. Returns a sentence for each password moved.
std::vector<std::string> save_catalog_settings(Store& store, CatalogSettings settings);

}  // namespace streammill
