#pragma once

#include <memory>
#include <string>

#include "net/socket.h"

struct ssl_ctx_st;

namespace streammill {

/// Makes the context show that certificate, if there is one. Throws invalid_config.
void present(ssl_ctx_st* context, const PemBundle& own);

/// A client's session over a connected, non-blocking socket, ready for its handshake with `host`.
std::shared_ptr<ssl_st> tls_session(int descriptor, const std::string& host,
                                    const TlsOptions& options);

/// Why the session's last call, on this thread, gave SSL_ERROR_SSL.
SocketFailure tls_failure(const ssl_st& session);

}  // namespace streammill
