#pragma once

#include "server/route.h"

namespace streammill::server {

/// Adds the routes for profiles, secrets, topics, streams, saved queries, dashboards, the lake and
/// jobs. Pinned topics begin to be consumed, and every stream ends when `api` does.
void add_product_routes(Api& api);

}  // namespace streammill::server
