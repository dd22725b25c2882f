#include "config/saved_catalog.h"

#include "config/secret_fields.h"

namespace streammill {

CatalogSettings load_catalog_settings(Store& store) {
  CatalogSettings settings;
  for (const auto& row : store.run("select name, value from catalog_settings")) {
    settings.emplace(row[0], row[1]);
  }
  return settings;
}

std::vector<std::string> save_catalog_settings(Store& store, CatalogSettings settings) {
  store.run("delete from catalog_settings");
  remove_orphaned_secrets(store, stored_secrets_of(settings));
  std::vector<std::string> notes = move_secrets(store, "catalog", settings, is_catalog_secret);
  for (const auto& [name, value] : settings) {
    store.run("insert into catalog_settings values (?, ?)", {name, value});
  }
  return notes;
}

}  // namespace streammill
