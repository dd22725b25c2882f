#include "broker/socket_failure.h"

#include "base/text.h"

namespace streammill {

ConnectionFailure as_connection_failure(const SocketFailure& failure, std::string_view address,
                                        std::string_view tls_remedy) {
  using enum SocketFailure::Kind;
  const auto unreachable = [&](ConnectionStep step, std::string_view remedy) {
    return ConnectionFailure(
        ErrorCode::unreachable, step,
        fmt("cannot reach the broker at {} ({}). {}", address, failure.what(), remedy));
  };
  const auto without_tls = [&](std::string_view remedy) {
    return ConnectionFailure(
        ErrorCode::tls, ConnectionStep::tls,
        fmt("cannot set up TLS with the broker at {} ({}). {}", address, failure.what(), remedy));
  };
  switch (failure.kind()) {
    case name_lookup:
      return unreachable(ConnectionStep::name_lookup,
                         "Check the host name, and that any VPN which knows it is connected.");
    case connection:
      return unreachable(ConnectionStep::connection,
                         "Check that the broker is running, and the host and port.");
    case untrusted:
      return without_tls(
          "Its certificate is not trusted. Set ssl_ca_location to the certificate "
          "of the authority that signed it.");
    case wrong_host:
      return without_tls(
          "Its certificate is for another host name. Connect by a name that the "
          "certificate lists, or have it reissued for this one.");
    case expired:
      return without_tls("Check this machine's clock, or have the broker's certificate renewed.");
    case own_certificate:
      return without_tls(
          "The broker wants a client certificate that it trusts. Check "
          "ssl_certificate_location and ssl_key_location.");
    case other_tls:
      break;
  }
  return without_tls(tls_remedy);
}

}  // namespace streammill
