#pragma once

#include "server/exchange.h"

namespace streammill::server {

[[nodiscard]] bool accepts_gzip(const HttpRequest& request);

/// Leaves a small one alone: that gains little, and its length could give away a new token.
void compress_if_large(HttpResponse& response);

}  // namespace streammill::server
