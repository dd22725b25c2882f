#pragma once

#include <optional>
#include <string>

#include "server/credentials.h"
#include "server/exchange.h"

namespace streammill::server {

struct ShownCredential {
  Credential::Kind kind = Credential::Kind::token;
  std::string secret;
};

/// Beside a token, a cookie counts for nothing. Another scheme of Authorization than Bearer is left
/// alone, as it is meant for a proxy.
std::optional<ShownCredential> shown_credential(const HttpRequest& http);

}  // namespace streammill::server
