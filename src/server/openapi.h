#pragma once

#include <string_view>
#include <vector>

#include "server/route.h"

namespace streammill::server {

constexpr std::string_view session_cookie = "streammill_session";

/// OpenAPI 3.1. Each operation's `x-need` is its Need, and a public one has `security: []`.
Json openapi_document(const std::vector<Route>& routes);

}  // namespace streammill::server
