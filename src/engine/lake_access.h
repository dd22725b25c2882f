#pragma once

#include "lake/catalog.h"

namespace streammill {

/// The configured catalog and store, or else the home folder's own. Opens no connection, resolves
/// no secret and creates no file until it is used.
lake::Lake open_lake();

}  // namespace streammill
