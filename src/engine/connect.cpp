#include "engine/connect.h"

#include "base/error.h"
#include "base/text.h"
#include "broker/kafka/kafka_broker.h"

namespace streammill {

std::unique_ptr<Broker> connect(const std::string& target) {
  const std::size_t scheme_end = target.find("://");
  const std::string scheme = lower_case(target.substr(0, scheme_end));
  // The URL is not quoted, as it may hold a password.
  if (scheme_end == std::string::npos || (scheme != "kafka" && scheme != "redpanda") ||
      scheme_end + 3 == target.size() || target.find('@') != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                "that is not a broker's URL. Write it like kafka://localhost:9092.");
  }
  return make_kafka_broker(
      {.provider = scheme, .bootstrap_servers = target.substr(scheme_end + 3)});
}

}  // namespace streammill
