#pragma once

#include <string_view>

#include "base/call.h"
#include "broker/connection_check.h"
#include "net/socket.h"

/// Why a connection to the named server failed, and what to do about it.
namespace streammill::nats {

ConnectionFailure diagnose(const SocketFailure& failure, std::string_view server);

/// For the text of an -ERR.
ConnectionFailure diagnose_complaint(std::string_view text, std::string_view server,
                                     bool was_signed_in);

ConnectionFailure lacks_tls(std::string_view server);

ConnectionFailure no_greeting(std::string_view server, Duration waited, bool tls_was_first);

Error timeout_error(std::string_view server, const Call& call);

}  // namespace streammill::nats
