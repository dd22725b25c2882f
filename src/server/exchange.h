#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/refusal.h"

namespace streammill::server {

struct HttpRequest {
  std::string method;
  /// The path and query string, as they were sent.
  std::string target;
  /// By name in lower case. The values of a repeated one are joined by commas.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  /// The IP address at the connection's other end.
  std::string peer;

  /// Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

struct HttpResponse {
  Status status = Status::ok;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string media_type;
  std::string body;
};

}  // namespace streammill::server
