#include "engine/lake_access.h"

#include "config/home.h"
#include "engine/catalog_setup.h"
#include "engine/remote_access.h"
#include "lake/local_store.h"
#include "lake/rest_catalog.h"
#include "lake/routing_store.h"
#include "lake/sqlite_pointers.h"

namespace streammill {

lake::Lake open_lake() {
  const std::filesystem::path home = home_folder();
  const CatalogSettings current = settings::current_catalog();
  const lake::AccessSource source = [current, home] { return remote_access(current, home); };
  const auto files_with = [&](const lake::StorageAccess& storage) {
    return lake::routing_store(lake::local_store(home), lake::s3_store(storage));
  };
  lake::Lake opened{.clock = Clock::system()};
  if (current.at("type") == "rest") {
    const lake::RestCatalog rest = lake::rest_catalog(source, opened.clock);
    opened.catalog = rest.catalog;
    opened.files = files_with(rest.storage);
  } else {
    const std::string file = current.at("uri").substr(sqlite_uri_prefix.size());
    opened.files = files_with(lake::fixed_storage_access(source));
    opened.catalog = lake::pointer_catalog(lake::sqlite_pointers(file, current.at("name")),
                                           current.at("warehouse"), opened.files, opened.clock);
  }
  return opened;
}

}  // namespace streammill
