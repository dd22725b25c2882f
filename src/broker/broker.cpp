#include "broker/broker.h"

#include "base/text.h"

namespace streammill {

std::optional<CreatedTopic> Broker::create_topic(const TopicSpec& spec, Call& /*call*/) {
  throw Error(ErrorCode::invalid_argument,
              fmt("create_topic is for Kafka and Redpanda only. Create {} with this broker's own "
                  "tools.",
                  in_quotes(spec.name)));
}

}  // namespace streammill
