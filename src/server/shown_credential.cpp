#include "server/shown_credential.h"

#include "base/text.h"
#include "server/openapi.h"

namespace streammill::server {

std::optional<ShownCredential> shown_credential(const HttpRequest& http) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view authorization = http.header("authorization");
  if (lower_case(authorization).starts_with(scheme)) {
    return ShownCredential{Credential::Kind::token,
                           std::string(trim(authorization.substr(scheme.size())))};
  }
  const std::string start = fmt("{}=", session_cookie);
  for (const std::string& cookie : split(http.header("cookie"), ';')) {
    if (trim(cookie).starts_with(start)) {
      return ShownCredential{Credential::Kind::session,
                             std::string(trim(cookie).substr(start.size()))};
    }
  }
  return std::nullopt;
}

}  // namespace streammill::server
