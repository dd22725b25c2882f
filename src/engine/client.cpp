#include "engine/client.h"

#include <nlohmann/json.hpp>

#include "engine/connect.h"

namespace streammill {

Client::Client(const std::string& target) : broker_(connect(target)) {}

std::vector<std::string> Client::topics(Call& call) { return broker_->topics(call); }

nlohmann::ordered_json Client::describe(const std::string& topic, Call& call) {
  return broker_->describe(topic, call);
}

ReadResult Client::read(const ReadOptions& options, Call& call) {
  return streammill::read(*broker_, options, call);
}

}  // namespace streammill
