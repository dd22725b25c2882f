#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "net/http.h"

namespace streammill {

struct NatsServer {
  std::string host;
  std::uint16_t port = 0;
  /// For errors.
  std::string name;
};

/// What one connection needs.
struct NatsAccess {
  std::vector<NatsServer> servers;
  std::string user;
  std::string password;
  std::string token;
  /// Without this, TLS is used only if the server demands it.
  bool requires_tls = false;
  /// The server sends no greeting until TLS is set up.
  bool tls_first = false;
  TlsOptions tls;
  std::string inbox_prefix;
  /// Empty for the JetStream of the server that is reached.
  std::string domain;
  /// To be kept out of errors.
  std::vector<std::string> secrets;
};

struct NatsOptions {
  /// For errors.
  std::string address;
  /// Asked for each new connection, on any thread.
  std::function<NatsAccess()> access;
};

}  // namespace streammill
