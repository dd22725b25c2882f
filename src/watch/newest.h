#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "broker/broker.h"
#include "watch/settings.h"

namespace streammill::watch {

/// A topic's last few hundred messages.
struct Newest {
  /// Oldest first.
  MessageBatch batch;
  /// Messages a second, if they can tell.
  std::optional<double> rate;

  /// Without `now` it finds no rate. Throws topic_not_found for a topic without history, too.
  static Newest stored(Broker& broker, const std::string& topic, std::optional<TimePoint> now,
                       Call& call);
  /// Those that come in the next few seconds.
  static Newest arriving(Broker& broker, const std::string& topic, Call& call);
};

/// A broker's words without the other topics that it suggests, which may be hidden from the reader.
std::string without_suggestions(std::string_view message);

/// The exception being handled, made safe in that way.
std::exception_ptr discreet_exception();

}  // namespace streammill::watch
