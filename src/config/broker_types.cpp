#include "config/broker_types.h"

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

/// In the order of BrokerType.
constexpr auto type_names =
    std::to_array<std::string_view>({"kafka", "redpanda", "pulsar", "nats", "kinesis"});

}  // namespace

std::vector<BrokerType> broker_types() {
  std::vector<BrokerType> types;
  types.reserve(type_names.size());
  for (std::size_t i = 0; i < type_names.size(); ++i) types.push_back(static_cast<BrokerType>(i));
  return types;
}

std::vector<std::string> broker_type_names() { return {type_names.begin(), type_names.end()}; }

std::string_view name_of(BrokerType type) { return type_names.at(static_cast<std::size_t>(type)); }

BrokerType parse_broker_type(std::string_view text) {
  const std::string wanted = lower_case(trim(text));
  for (std::size_t i = 0; i < type_names.size(); ++i) {
    if (wanted == type_names.at(i)) return static_cast<BrokerType>(i);
  }
  // A connection file names a class, after a module path of any spelling.
  if (wanted.ends_with("kafkastreamsrcconn")) return BrokerType::kafka;
  const std::vector<std::string> names = broker_type_names();
  throw Error(ErrorCode::invalid_config,
              fmt("type must be one of {}.{}", join(names, ", "), did_you_mean(wanted, names)));
}

bool speaks_kafka(BrokerType type) {
  return type == BrokerType::kafka || type == BrokerType::redpanda;
}

}  // namespace streammill
