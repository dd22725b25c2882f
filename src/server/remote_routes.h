#pragma once

#include "server/route.h"

namespace streammill::server {

/// Profiles and their credentials, for notebooks on other machines.
void add_remote_routes(Api& api);

}  // namespace streammill::server
