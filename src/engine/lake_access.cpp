#include "engine/lake_access.h"

#include "config/home.h"
#include "lake/local_store.h"
#include "lake/sqlite_pointers.h"

namespace streammill {

lake::Lake open_lake() {
  const std::filesystem::path home = home_folder();
  lake::Lake opened{.files = lake::local_store(home), .clock = Clock::system()};
  opened.catalog =
      lake::pointer_catalog(lake::sqlite_pointers(home / "lake" / "catalog.db", "streammill"),
                            lake::local_location(home / "lake"), opened.files, opened.clock);
  return opened;
}

}  // namespace streammill
