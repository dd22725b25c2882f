#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "broker/nats/session.h"

namespace streammill::nats {

/// Where a write to a topic goes.
struct Destination {
  std::string subject;
  /// The stream that acknowledges each message. If none does, `caveat` says what that means.
  std::optional<std::string> stream;
  std::string caveat;
  /// Of headers and value together, and whose setting that is.
  std::size_t max_bytes = 0;
  std::string_view max_bytes_setting;
};

/// Throws if the topic is not one subject, or is one that commands the server.
Destination find_destination(Session& session, const std::string& topic, Call& call);

}  // namespace streammill::nats
