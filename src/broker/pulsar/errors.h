#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/time.h"
#include "broker/connection_check.h"
#include "broker/pulsar/replies.h"

namespace streammill::pulsar {

/// A failure that a restart or a topic's move to another broker explains, so worth another try.
class Interrupted : public ConnectionFailure {
 public:
  using ConnectionFailure::ConnectionFailure;
};

/// Throws for a reply that refuses. `action` follows "cannot", as in "read topic 'orders'".
void throw_if_refused(const Reply& reply, std::string_view action,
                      std::span<const std::string> secrets);

Error timeout_error(std::string_view address, Duration elapsed);

/// For a broker that has said nothing for that long.
ConnectionFailure silence_error(std::string_view address, Duration silent);

}  // namespace streammill::pulsar
