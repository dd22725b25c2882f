#pragma once

#include <string_view>

#include "broker/connection_check.h"
#include "net/socket.h"

namespace streammill {

/// Names the broker at `address`, the step and a remedy. `tls_remedy` is for a failure of TLS that
/// no certificate explains, which is most often a port that does not speak it.
ConnectionFailure as_connection_failure(const SocketFailure& failure, std::string_view address,
                                        std::string_view tls_remedy = "Check the port.");

}  // namespace streammill
