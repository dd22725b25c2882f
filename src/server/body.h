#pragma once

#include "server/exchange.h"
#include "server/route.h"

namespace streammill::server {

/// The request's JSON, which fits the route's schema, or null if the route takes none. Throws
/// without repeating a value, since any may be a password.
Json read_body(const HttpRequest& request, const Route& route);

}  // namespace streammill::server
