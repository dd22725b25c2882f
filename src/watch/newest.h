#pragma once

#include <optional>
#include <string>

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
  /// Those that come in that time.
  static Newest arriving(Broker& broker, const std::string& topic, Duration time, Call& call);
};

}  // namespace streammill::watch
