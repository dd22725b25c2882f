#pragma once

#include <memory>

#include "lake/catalog.h"
#include "lake/s3_store.h"

namespace streammill::lake {

struct RestCatalog {
  std::shared_ptr<Catalog> catalog;
  /// For the files of its tables: the user's settings, under any that it sent with the table.
  StorageAccess storage;
};

/// A client of Iceberg's REST protocol. It connects on first use.
RestCatalog rest_catalog(AccessSource source, std::shared_ptr<Clock> clock);

}  // namespace streammill::lake
