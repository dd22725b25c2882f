#include "broker/nats/diagnosis.h"

#include "base/text.h"
#include "broker/socket_failure.h"

namespace streammill::nats {
namespace {

ConnectionFailure unreachable(std::string_view server, std::string_view cause,
                              std::string_view remedy) {
  return {ErrorCode::unreachable, ConnectionStep::connection,
          fmt("cannot reach the broker at {} ({}). {}", server, cause, remedy)};
}

}  // namespace

ConnectionFailure diagnose(const SocketFailure& failure, std::string_view server) {
  return as_connection_failure(
      failure, server,
      "Check the port, and set tls_handshake_first only if the server has handshake_first.");
}

ConnectionFailure diagnose_complaint(std::string_view text, std::string_view server,
                                     bool was_signed_in) {
  const std::string words = lower_case(text);
  const std::string shown = printable(text);
  if (words.starts_with("permissions violation")) {
    const bool is_inbox = words.find("subscription") != std::string::npos;
    return {ErrorCode::authorization, ConnectionStep::authorisation,
            fmt("this user is not authorised ({}). Ask the cluster's administrator for access{}.",
                shown, is_inbox ? ", or set inbox_prefix if replies must go elsewhere" : "")};
  }
  // Credentials that ran out later may have been renewed, which a new connection finds out.
  if (!was_signed_in && words.find("auth") != std::string::npos && !words.ends_with("timeout")) {
    return {ErrorCode::authentication, ConnectionStep::sign_in,
            fmt("cannot sign in to the broker at {} ({}). Check user and password, or token.",
                server, shown)};
  }
  return unreachable(server, fmt("it hung up, saying: {}", shown),
                     "Try again, and see the broker's log if it persists.");
}

ConnectionFailure lacks_tls(std::string_view server) {
  return as_connection_failure(
      {SocketFailure::Kind::other_tls, "it offers none"}, server,
      "Use its TLS port, or to connect in the clear, give nats:// and remove the ssl fields.");
}

ConnectionFailure no_greeting(std::string_view server, Duration waited, bool tls_was_first) {
  return unreachable(server, fmt("no answer in {}", format_duration(waited)),
                     fmt("Check that this is a NATS server's client port{}.",
                         tls_was_first ? "" : ", and set tls_handshake_first if it wants that"));
}

Error timeout_error(std::string_view server, const Call& call) {
  return {ErrorCode::timeout,
          fmt("the timeout passed after {}, while waiting for the broker at {}. Raise timeout, "
              "or ask for less.",
              format_duration(call.elapsed()), server)};
}

}  // namespace streammill::nats
